// The columns that the whole job and a single process have in common.
#pragma once

#include "command/views/gaps.hpp"
#include "command/views/notes.hpp"
#include "command/views/summary.hpp"

namespace iogauge::report {

enum OperationIndex : uint8_t { reads, writes, metadata, syncs };

inline const char* gap_in(const analysis::Job& job) {
    return gap_in_io(job);
}

inline const char* gap_in(const analysis::ProcessRow& process) {
    return process.lacks_shared_files ? "its share of the files that all ranks used is unknown" : nullptr;
}

template <class Item>
void add_call_columns(TableOf<Item>& table, const analysis::Job& job, Bounds bounds) {
    const auto add = [&](const char* name, Type type, const char* description,
                         const std::function<Cell(const Totals&)>& of_totals, bool is_measured = true) {
        const auto get = [of_totals](const Item& item) { return at_least(of_totals(item.totals), gap_in(item)); };
        table.add(name, type, description, get, job.has_counts() && is_measured).bounds = bounds;
    };
    const auto bytes = [](OperationIndex index) {
        return [index](const Totals& totals) { return operations_of(totals)[index].bytes; };
    };
    const auto calls = [](OperationIndex index) {
        return [index](const Totals& totals) { return operations_of(totals)[index].calls; };
    };
    const auto time = [&job](OperationIndex index) {
        return [&job, index](const Totals& totals) {
            return known_if(index != syncs || job.holds.time_of(totals.syncs),
                            seconds(operations_of(totals)[index].time));
        };
    };
    add("bytes_read", Type::bytes, "Bytes read from the kernel", bytes(reads));
    add("bytes_written", Type::bytes, "Bytes written to the kernel", bytes(writes));
    add("reads", Type::count, "Reads that reached the kernel, failed ones included", calls(reads));
    add("writes", Type::count, "Writes that reached the kernel, failed ones included", calls(writes));
    add("metadata_calls", Type::count, "All other measured calls but syncs and waits", calls(metadata));
    add("syncs", Type::count, "Calls such as `fsync`", calls(syncs));
    add("read_seconds", Type::seconds, "Summed time in reads", time(reads), job.is_timed());
    add("write_seconds", Type::seconds, "Summed time in writes", time(writes), job.is_timed());
    add("metadata_seconds", Type::seconds, "Summed time in metadata calls", time(metadata), job.is_timed());
    add("sync_seconds", Type::seconds, "Summed time in syncs", time(syncs), job.is_timed());
    add("bytes_mapped", Type::bytes, "The size of the file mappings that were made", &Totals::mapped_bytes,
        job.holds.sync_time_and_mappings);
}

template <class Item>
void add_ending(TableOf<Item>& table) {
    table.add("ending", Type::text, "How it ended, in words",
              [](const Item& item) { return fate_text(item.fate, item.code); });
}

template <class Item>
void add_resource_columns(TableOf<Item>& table) {
    const auto storage = [](Direction direction) {
        return [direction](const Item& item) { return Cell(item.use.storage_bytes[direction]); };
    };
    table.add("cpu_seconds", Type::seconds, "Processor time, in the program and in the kernel",
              [](const Item& item) { return seconds(item.use.cpu_time); });
    table.add("major_faults", Type::count, "Page faults that had to wait for storage",
              [](const Item& item) { return Cell(item.use.major_faults); });
    table.add("storage_bytes_read", Type::bytes,
              "Bytes that came from storage and not from the cache, read-ahead included. Unknown after reading from a "
              "file system that does not count them.",
              storage(reading));
    table.add("storage_bytes_written", Type::bytes,
              "Bytes that were sent to storage, or left in the cache to be sent. Likewise.", storage(writing));
}

} // namespace iogauge::report
