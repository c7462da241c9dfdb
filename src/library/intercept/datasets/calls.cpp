#include "library/intercept/datasets/calls.hpp"

#include "library/intercept/regions/slot.hpp"
#include "library/runtime/call_site_table.hpp"

namespace iogauge::intercept::datasets {
namespace {

using runtime::Beneath;
using runtime::Dataset;
using runtime::File;
using runtime::ThreadDatasets;

// The stack frame of the measured call that this thread is in, or 0. NetCDF calls HDF5 and itself, and only the
// outermost call counts.
constinit thread_local uintptr_t outer_frame __attribute__((tls_model("initial-exec"))) = 0;

// The files that were last opened under a relative name, by the name's hash.
struct OpenedName {
    uint64_t hash;
    File* file;
};
constinit std::array<OpenedName, 256> opened_names IOGAUGE_APART{};

uint64_t hash_of(const char* name) {
    return runtime::hash_text(runtime::first_hash, name);
}

bool has_succeeded(Function function, Word result) {
    const auto status = static_cast<int>(result);
    if (function.library == DatasetLibrary::hdf5)
        return function.action >= Action::open_file ? status != -1 : status >= 0;
    // With this status the data was moved, though a value did not fit its type.
    constexpr int out_of_range = -60;
    return status == 0 || status == out_of_range;
}

// Null unless the call is to be counted.
ThreadDatasets* datasets_for(const void* caller) {
    Thread* thread = enter(caller);
    if (thread && thread->owner) // The call comes from a callback inside MPI.
        thread = thread->owner;
    return thread && thread->record && thread->process->tells_files_apart() ? ThreadDatasets::of(*thread) : nullptr;
}

// Returns what a flush or a close is to count on. It must be asked before, since the handle may be gone afterwards.
Dataset* flushed_by(const Route& route, ThreadDatasets& datasets, Word handle) {
    if (!route.library)
        return nullptr;
    const int saved_errno = errno;
    Dataset* dataset = route.function.library == DatasetLibrary::hdf5
                           ? hdf5::flushed_by(*route.library, datasets, route.function.action, handle)
                           : netcdf::flushed_by(*route.library, datasets, handle);
    errno = saved_errno;
    return dataset;
}

// `dataset` is null for a transfer.
void count(const Route& route, ThreadDatasets& datasets, const Arguments& arguments, Dataset* dataset,
           runtime::DatasetCall& call) {
    if (const Function function = route.function; !dataset) {
        const auto describe = function.library == DatasetLibrary::hdf5 ? hdf5::describe : netcdf::describe;
        const Moved moved = describe(*route.library, datasets, function, arguments);
        dataset = moved.open->dataset;
        call.direction = function.action == Action::read ? reading : writing;
        call.bytes = moved.bytes;
    }
    if (!dataset)
        return;
    datasets.count(*dataset, call);
    if (Thread& thread = datasets.thread(); thread.keeps_call_sites && call.direction)
        charge_call_site(thread, {StateFamily::dataset, static_cast<uint32_t>(operation_of(*call.direction)),
                                  &dataset->object, call.bytes, call.time.length()});
}

Word measure_outermost(Route& route, ThreadDatasets& datasets, const Arguments& arguments, Dataset* flushed) {
    Thread& thread = datasets.thread();
    if (thread.keeps_trace)
        ThreadRegions::with(thread,
                            [&](ThreadRegions& slot) { slot.enter(slot.state(route.name, MpiKind::other), true); });
    runtime::DatasetCall call{{}, 0, {}, Beneath::of(thread), {}};
    const Ticks start = start_clock();
    const Word result = pass_on(route, arguments);
    call.time = outcome_since(start, 0).time;
    const int saved_errno = errno;
    if (thread.keeps_trace)
        ThreadRegions::with(thread, [&](ThreadRegions& slot) { slot.exit(route.name); });
    if (route.library && has_succeeded(route.function, result)) {
        call.after = Beneath::of(thread);
        count(route, datasets, arguments, flushed, call);
    }
    errno = saved_errno;
    return result;
}

Word note_names(Route& route, const Arguments& arguments, const void* caller) {
    const Word result = pass_on(route, arguments);
    const int saved_errno = errno;
    const Action action = route.function.action;
    ThreadDatasets* datasets = route.library && has_succeeded(route.function, result) ? datasets_for(caller) : nullptr;
    if (datasets && action == Action::open_file) {
        fetch_add(route.library->opens, 1);
        note_file_name(datasets->thread(), reinterpret_cast<const char*>(arguments[route.function.first]));
    } else if (datasets) {
        hdf5::note_naming(*route.library, *datasets, action, action == Action::link ? arguments[0] : result);
    }
    errno = saved_errno;
    return result;
}

Word measure_unless_nested(Route& route, const Arguments& arguments, const void* caller) {
    // A call that is no deeper on the stack shows that a jump or an exception has abandoned the outer one.
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    ThreadDatasets* datasets = frame < outer_frame ? nullptr : datasets_for(caller);
    const bool is_transfer = route.function.action <= Action::write;
    Dataset* flushed = datasets && !is_transfer ? flushed_by(route, *datasets, arguments[0]) : nullptr;
    if (!datasets || (!is_transfer && !flushed))
        return pass_on(route, arguments);
    outer_frame = frame;
    const Word result = measure_outermost(route, *datasets, arguments, flushed);
    outer_frame = 0;
    datasets->thread().finish_call(caller);
    return result;
}

} // namespace

void note_file_name(Thread& thread, const char* name) {
    if (!name || name[0] == '/')
        return;
    const uint64_t hash = hash_of(name);
    OpenedName& entry = opened_names[hash % opened_names.size()];
    store(entry.hash, 0);
    // A file in memory, or an object of Python's, has a name that no system call has seen.
    runtime::FileNames& names = thread.process->names;
    File* file = names.known_file_at({.path = name});
    store(entry.file, file && file->name->kind == FileKind::regular ? file : names.shared_name("(no file)"));
    store(entry.hash, hash);
}

File* file_named(Thread& thread, const char* name) {
    runtime::FileNames& names = thread.process->names;
    const uint64_t hash = hash_of(name);
    const OpenedName& entry = opened_names[hash % opened_names.size()];
    File* file = load(entry.file);
    if (!file || load(entry.hash) != hash)
        return names.file_at({.path = name});
    return names.is_inherited(*file) ? names.copy_of_inherited(*file) : file;
}

Word measure(Route& route, const Arguments& arguments, const void* caller) {
    const Action action = route.function.action;
    if (action >= Action::open_file)
        return note_names(route, arguments, caller);
    const Word result =
        action == Action::forget ? pass_on(route, arguments) : measure_unless_nested(route, arguments, caller);
    if (action >= Action::close_file && route.library)
        fetch_add(route.library->epoch, 1);
    return result;
}

} // namespace iogauge::intercept::datasets
