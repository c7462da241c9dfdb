#include "library/runtime/datasets.hpp"

#include "library/runtime/call_site_table.hpp"
#include "library/runtime/mpi.hpp"

namespace iogauge::runtime {

using recording::Kind;

Beneath Beneath::of(const Thread& thread) {
    const Totals& totals = *thread.totals;
    Beneath sums{.system_time = totals.opens.time + totals.closes.time + totals.seeks.time + totals.stats.time +
                                totals.syncs.time + totals.other_metadata.time - totals.time_inside_mpi,
                 .mpi_time = thread.mpi ? thread.mpi->all_calls().time : 0};
    for (const Direction direction : directions) {
        for (const Flow* flow : {&totals.direct[direction], &totals.buffer[direction]}) {
            sums.calls[direction] += flow->calls;
            sums.bytes[direction] += flow->bytes;
            sums.system_time += flow->whole_time();
        }
    }
    return sums;
}

ThreadDatasets* ThreadDatasets::of(Thread& thread) {
    if (!thread.datasets && (thread.datasets = thread.process->make<ThreadDatasets>()))
        thread.datasets->thread_ = &thread;
    return thread.datasets;
}

Dataset* ThreadDatasets::named(DatasetLibrary library, File* file, std::string_view text) {
    Process& process = *thread_->process;
    const uint32_t file_number = file ? file->number : 0;
    const uint64_t key = hash_text(hash_in(hash_in(first_hash, static_cast<uint64_t>(library)), file_number), text);
    Dataset* dataset = by_name_.find(key);
    if (dataset && dataset->counters)
        return dataset;
    if (text != other_datasets && !process.store.has_budget_for_files())
        return named(library, nullptr, other_datasets);

    if (!(dataset = by_name_.find_or_add(key, process.descriptors.arena())))
        return process.store.note(recording::could_not_grow), nullptr;
    return record(*dataset, library, file, text, text.size() + 1) ? dataset : nullptr;
}

Dataset* ThreadDatasets::anonymous(DatasetLibrary library, File* file) {
    Process& process = *thread_->process;
    if (!process.store.has_budget_for_files())
        return named(library, nullptr, other_datasets);
    constexpr size_t room = 200;
    auto* dataset = process.make<Dataset>();
    return dataset && record(*dataset, library, file, unnamed_dataset, room) ? dataset : nullptr;
}

bool ThreadDatasets::record(Dataset& dataset, DatasetLibrary library, File* file, std::string_view text, size_t room) {
    Process& process = *thread_->process;
    const uint32_t number = process.names.number_for_object();
    auto* object = static_cast<recording::ObjectRecord*>(
        number < recording::most_files
            ? process.store.append(Kind::object, sizeof(recording::ObjectRecord) + room, 0, number)
            : nullptr);
    if (!object)
        return false;
    object->file = file ? file->number : 0;
    const std::span stored_name(reinterpret_cast<char*>(object + 1), room);
    std::ranges::copy(text, stored_name.begin());
    if (room > text.size() + 1)
        dataset.later_name = stored_name;
    const Kind kind = library == DatasetLibrary::hdf5     ? Kind::hdf5
                      : library == DatasetLibrary::netcdf ? Kind::netcdf
                                                          : Kind::pnetcdf;
    dataset.object.number = number;
    dataset.counters = process.store.append<DatasetCounters>(kind, thread_->index, number);
    return dataset.counters != nullptr;
}

void ThreadDatasets::store_layout(Dataset& dataset, const DatasetLayout& layout) {
    if (dataset.layout) {
        if (!is_stored_alike(*dataset.layout, layout))
            *dataset.layout = {};
    } else if ((dataset.layout = thread_->process->store.append<DatasetLayout>(Kind::dataset_layout, thread_->index,
                                                                               dataset.object.number))) {
        *dataset.layout = layout;
    }
}

void ThreadDatasets::count(Dataset& dataset, const DatasetCall& call) {
    DatasetCounters& counters = *dataset.counters;
    for (const Direction direction : directions) {
        bump(counters.transfers[direction].file_calls, call.after.calls[direction] - call.before.calls[direction]);
        bump(counters.transfers[direction].file_bytes, call.after.bytes[direction] - call.before.bytes[direction]);
    }
    bump(counters.system_time, call.after.system_time - call.before.system_time);
    bump(counters.mpi_time, call.after.mpi_time - call.before.mpi_time);
    if (!call.direction)
        return bump(counters.flush_time, call.time.length());
    DatasetTransfers& side = counters.transfers[*call.direction];
    bump(side.calls);
    bump(side.bytes, call.bytes);
    bump(side.time, call.time.length());
}

} // namespace iogauge::runtime
