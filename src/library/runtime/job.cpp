#include "library/runtime/job.hpp"

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "library/runtime/monitor.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace iogauge::runtime {

using recording::JobSpan;
using recording::JobTotals;

// This is mapped for each pass, because the stack may be small.
struct JobScan::Scratch {
    recording::Store store;
    JobTotals removed;
    char host[sizeof(recording::Header::host)];
    char path[PATH_MAX];
    alignas(dirent64) char entries[8192];
};

namespace {

recording::SharedBudget& node() {
    return *monitor.process.store.budget.shared();
}

// Copies the start of a file, and returns 0 or an errno value. A `read` would show in the kernel's account.
int copy_start(const char* path, void* copy, size_t size) {
    const long fd = kernel::call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return static_cast<int>(-fd);
    const bool is_long_enough = kernel::call(SYS_lseek, fd, 0, SEEK_END) >= static_cast<long>(size);
    const std::byte* memory = is_long_enough ? kernel::map(size, PROT_READ, MAP_SHARED, fd, 0) : nullptr;
    kernel::call(SYS_close, fd);
    if (!memory)
        return is_long_enough ? ENOMEM : ENODATA;
    std::memcpy(copy, memory, size);
    kernel::unmap(memory, size);
    return 0;
}

void take_reading(JobSpan& span, Activity& reading, JobSpan::Flag taken) {
    JobTotals job;
    bool is_whole = true;
    const bool is_read = read_job(
        [&](const JobTotals& removed) {
            job = removed;
            is_whole = true;
        },
        [&](recording::Store& store) { is_whole &= job.add(store); });
    if (!is_read || !is_whole)
        return;
    reading = job.activity;
    const bool misses_calls = is_staged_apart() || (job.notes & recording::calls_lost) != 0;
    store(span.flags, span.flags | taken | (misses_calls ? uint64_t{JobSpan::misses_calls} : 0));
}

} // namespace

bool has_shared_recording() {
    const recording::Store& own = monitor.process.store;
    return monitor.settings.output && own.budget.shared() && (own.is_spilling() || own.path()[0] != '\0');
}

bool is_staged_apart() {
    const Settings& settings = monitor.settings;
    if (!settings.spill || !settings.place || settings.place->ranks == 1)
        return false;
    std::string_view launcher = settings.spill;
    launcher.remove_prefix(launcher.rfind('/') + 1);
    return launcher.starts_with("run-") && load(node().serves_several_recordings) != 0;
}

bool JobScan::await_quiet() {
    // A launcher that was killed or stopped in the middle of a removal must delay the program only once.
    static constinit bool has_given_up = false;
    recording::SharedBudget& shared = node();
    if (load(shared.has_job_readers) == 0)
        exchange(shared.has_job_readers, 1);
    const auto is_quiet = [&] { return load(shared.removals_ended) == load(shared.removals_begun); };
    const bool has_ended = is_quiet() || (!load(has_given_up) && kernel::await_briefly(is_quiet));
    store(has_given_up, !has_ended);
    return has_ended;
}

JobScan::JobScan()
    : scratch_(reinterpret_cast<Scratch*>(kernel::map_zeroed(sizeof(Scratch)))),
      removals_(load(node().removals_ended)) {
    if (!scratch_)
        return;
    recording::host_name(scratch_->host);
    read_removed();
    directory_ = kernel::call(SYS_openat, AT_FDCWD, monitor.settings.output, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

JobScan::~JobScan() {
    if (directory_ >= 0)
        kernel::call(SYS_close, directory_);
    if (scratch_ && scratch_->store.is_open())
        scratch_->store.close();
    if (scratch_)
        kernel::unmap(scratch_, sizeof(Scratch));
}

const JobTotals& JobScan::removed() const {
    return scratch_->removed;
}

bool JobScan::met_removal() const {
    return load(node().removals_begun) != removals_;
}

void JobScan::read_removed() {
    TextBuilder(scratch_->path) << monitor.settings.output << "/" << recording::removed_totals_prefix << scratch_->host;
    const int error = copy_start(scratch_->path, &scratch_->removed, sizeof(JobTotals));
    is_complete_ = (error == 0 || error == ENOENT) && load(node().has_lost_totals) == 0;
}

const char* JobScan::next_name() {
    if (taken_ == listed_) {
        const long size = kernel::call(SYS_getdents64, directory_, scratch_->entries, sizeof scratch_->entries);
        is_complete_ &= size >= 0;
        if (size <= 0)
            return nullptr;
        listed_ = size;
        taken_ = 0;
    }
    const auto* entry = reinterpret_cast<const dirent64*>(scratch_->entries + taken_);
    taken_ += entry->d_reclen;
    return entry->d_name;
}

bool JobScan::observe(const char* name) {
    TextBuilder(scratch_->path) << monitor.settings.output << "/" << name;
    if (scratch_->store.observe(scratch_->path) == 0)
        return true;
    // A process that is still making its file has counted nothing, and one that fails to make it removes it again.
    uint64_t magic = 0;
    const int error = copy_start(scratch_->path, &magic, sizeof magic);
    if (error == ENOENT || error == ENODATA || (error == 0 && magic == 0))
        return false;
    const bool is_ready_now = scratch_->store.observe(scratch_->path) == 0;
    is_complete_ &= is_ready_now;
    return is_ready_now;
}

recording::Store* JobScan::next() {
    recording::Store& store = scratch_->store;
    for (;;) {
        if (store.is_open())
            store.close();
        const char* name = next_name();
        if (!name)
            return nullptr;
        // Once the last launcher has left and taken the budget's file along, nobody keeps removed files' totals.
        if (std::string_view host = name; consume(host, recording::budget_prefix) && host == scratch_->host)
            met_budget_ = true;
        if (recording::may_count_for_node(name, scratch_->host) && observe(name) &&
            text_of(store.header().host) == scratch_->host)
            return &store;
    }
}

void begin_span(JobSpan& span) {
    if (!has_shared_recording())
        return;
    // The series tells apart two runs that used the same directory.
    uint64_t source = load(node().series);
    for (const char letter : std::string_view(monitor.settings.output))
        source = hash_in(source, static_cast<uint8_t>(letter));
    span.source = source;
    take_reading(span, span.at_entry, JobSpan::has_entry);
}

void end_span(JobSpan& span) {
    if ((span.flags & JobSpan::has_entry) != 0)
        take_reading(span, span.at_exit, JobSpan::has_exit);
}

} // namespace iogauge::runtime
