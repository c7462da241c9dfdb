#include "command/load/recorded_file_systems.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/path_kinds.hpp"
#include "core/base/text.hpp"

namespace iogauge::analysis {
namespace {

using recording::Kind;
using recording::Record;

void add(FileSystem& into, const Operations& operations) {
    add_sums(into.operations, operations);
    into.cost += cost_of(operations);
}

uint64_t calls_in(const Cost& cost) {
    return cost.calls[reading] + cost.calls[writing] + cost.metadata_calls;
}

} // namespace

std::optional<IoOperation> operation_in(const Record& record) {
    const auto number = record.as<uint64_t>() - 1;
    return number < io_operations.size() ? std::optional(io_operations[number]) : std::nullopt;
}

FileSystemMerger::Key FileSystemMerger::key_of(DeviceKey device) {
    return {std::min(static_cast<FileKind>(device >> device_bits), FileKind::other),
            mounts_.number_of(host_, device % (1U << device_bits))};
}

size_t FileSystemMerger::index_of(const Key& key) {
    const auto [known, is_new] = indices_.try_emplace(key, parts_.size());
    if (is_new)
        parts_.emplace_back();
    return known->second;
}

std::optional<uint32_t> FileSystemMerger::mount_of(const Key& key) const {
    return key.mount || key.device_number == 0 ? key.mount : mounts_.find(key.device_number, "");
}

bool FileSystemMerger::is_waited_on(const Key& key) const {
    const auto mount = key.kind == FileKind::device ? mount_of(key) : std::nullopt;
    return key.kind >= FileKind::pipe || (mount && mounts_.mounts()[*mount].type == "devpts");
}

void FileSystemMerger::begin_program(const recording::ProcessFile& file, const Timebase& timebase, int group) {
    host_ = text_of(file.header.host);
    group_ = group;
    // Without the hooks, the devices lack the streams' bytes.
    has_devices_ = file.schema->has_operations() && (file.header.notes & recording::stdio_unhooked) == 0;
    for (const Record& record : file.records_of(Kind::device_calls)) {
        const auto calls = record.as<DeviceCalls>();
        if (const auto operation = operation_in(record); operation && has_devices_)
            add_sums(unshared_[key_of(record.tag.subject)][*operation],
                     {calls.calls, calls.errors, timebase.duration(calls.time), calls.bytes});
    }
    for (const auto& [place, latencies] : latencies_in(file, timebase))
        parts_[index_of(key_of(place.first))].latencies[place.second].add(latencies);
}

LatenciesByDevice latencies_in(const recording::ProcessFile& file, const Timebase& timebase) {
    LatenciesByDevice all;
    const auto latencies_of = [&](const Record& record, IoOperation operation) -> Latencies& {
        return all[{static_cast<DeviceKey>(record.tag.subject), operation}];
    };
    const auto middle_of = [&](size_t bucket) {
        return timebase.duration(shortest_in_bucket(bucket) + shortest_in_bucket(bucket + 1)) / 2;
    };
    for (const Record& record : file.records_of(Kind::device_calls)) {
        const auto calls = record.as<DeviceCalls>();
        const auto operation = operation_in(record);
        if (!operation)
            continue;
        Latencies& latencies = latencies_of(record, *operation);
        latencies.add_longest(timebase.duration(calls.longest));
        for (const uint8_t bucket : calls.first_latencies)
            if (bucket != 0 && bucket <= latency_buckets)
                latencies.add(middle_of(bucket - 1), 1);
    }
    for (const Record& record : file.records_of(Kind::device_latencies)) {
        const auto histogram = record.as<DeviceLatencies>();
        const auto operation = operation_in(record);
        for (size_t bucket = 0; operation && bucket < latency_buckets; ++bucket)
            if (histogram.calls[bucket] != 0)
                latencies_of(record, *operation).add(middle_of(bucket), histogram.calls[bucket]);
    }
    return all;
}

void FileSystemMerger::Work::add(const recording::FileData& file) {
    for (const Direction direction : directions) {
        efforts[direction] += effort_of(file.counters, direction);
        for (const auto& [thread, own] : file.threads)
            threads[thread][direction] += own[direction];
    }
}

void FileSystemMerger::add_file(const recording::FileData& file, const Cost& cost) {
    const Key device = key_of(device_key(file.kind, file.device));
    Key key = device;
    if (key.kind < FileKind::pipe && !mounts_.has_one_mount(key.device_number))
        key.mount = mounts_.find(key.device_number, file.folder.empty() ? file.path : file.folder);
    const size_t index = index_of(key);
    FileSystem& part = parts_[index];
    if (!has_devices_) {
        add_sums(part.operations, operations_of(file));
        part.cost += cost;
        pipe_time_ += is_waited_on(key) ? cost.time : 0;
    } else if (key != device) {
        const Operations taken = take_sums(unshared_[device], operations_of(file));
        add(part, taken);
        pipe_time_ += is_waited_on(key) ? cost_of(taken).time : 0;
    }
    part.cost.maybe_io_uring |= cost.maybe_io_uring;
    if (has_devices_)
        part.cost += {.mapped_bytes = cost.mapped_bytes,
                      .brought_in = cost.brought_in,
                      .faults = cost.faults,
                      .fault_time = cost.fault_time};
    if (file.threads.empty() && !file.counters.has_layer[IoLayer::mpiio])
        return;
    add_sums(part.bandwidth.bytes, cost.bytes);
    work_[index].add(file);
    if (is_storage(file.path, file.kind)) {
        add_sums(storage_bytes_, cost.bytes);
        storage_work_.add(file);
    }
}

void FileSystemMerger::add_span(DeviceKey device, Interval span, const Traffic& traffic) {
    heat_.add(static_cast<int>(index_of(key_of(device))), span, traffic);
}

void FileSystemMerger::add_work(size_t key, const Work& work, SlowestTimes& times) const {
    for (const Direction direction : directions) {
        const Effort& effort = work.efforts[direction];
        const double share = serial_share({work.threads.begin(), work.threads.end()}, direction);
        times.add(group_, 2 * key + direction,
                  {scaled(effort.transfer_time, share), scaled(effort.other_time, share), effort.span});
    }
}

uint64_t FileSystemMerger::end_program() {
    for (const auto& [key, operations] : std::exchange(unshared_, {})) {
        const size_t index = index_of(key);
        add(parts_[index], operations);
        pipe_time_ += is_waited_on(key) ? cost_of(operations).time : 0;
    }
    for (const auto& [index, work] : std::exchange(work_, {}))
        add_work(index, work, times_);
    add_work(0, std::exchange(storage_work_, {}), job_times_);
    return std::exchange(pipe_time_, 0);
}

// Latencies and moments are known only by device. If that has several mounts, they go to the one with the most calls.
size_t FileSystemMerger::busiest_part_of(const Key& key) const {
    size_t busiest = indices_.at(key);
    if (key.mount || key.device_number == 0)
        return busiest;
    for (auto other = indices_.find(key);
         other != indices_.end() && other->first.kind == key.kind && other->first.device_number == key.device_number;
         ++other)
        if (calls_in(parts_[other->second].cost) > calls_in(parts_[busiest].cost))
            busiest = other->second;
    return busiest;
}

void FileSystemMerger::finish(Job& job) {
    // Calls that have no file, or no record but the totals, go to the row without a mount.
    Operations rest = operations_in(job.totals);
    Cost all = cost_of(rest);
    Cost known;
    for (const FileSystem& part : parts_) {
        take_sums(rest, part.operations);
        known += part.cost;
    }
    const size_t unknown = index_of({});
    add_sums(parts_[unknown].operations, rest);
    parts_[unknown].cost += all - known;

    std::vector<uint64_t> times = times_.finish();
    times.resize(2 * parts_.size());
    std::map<std::pair<std::optional<uint32_t>, FileKind>, size_t> rows;
    std::vector<size_t> row_of(parts_.size());
    for (const auto& [key, index] : indices_) {
        const auto mount = mount_of(key);
        const FileKind kind = mount || key.kind < FileKind::pipe ? FileKind::unknown : key.kind;
        row_of[index] = rows.try_emplace({mount, kind}, rows.size()).first->second;
        job.file_systems.resize(rows.size(), {mount, kind, is_waited_on(key)});
        FileSystem& row = job.file_systems[row_of[index]];
        row.cost += parts_[index].cost;
        add_sums(row.operations, parts_[index].operations);
        add_sums(row.bandwidth.bytes, parts_[index].bandwidth.bytes);
        for (const Direction direction : directions)
            row.bandwidth.time[direction] = std::max(row.bandwidth.time[direction], times[2 * index + direction]);
    }
    job.heat_by_file_system.column_ns = heat_.column_ns;
    for (const auto& [key, index] : indices_) {
        const size_t row = row_of[busiest_part_of(key)];
        for (const IoOperation operation : io_operations)
            job.file_systems[row].latencies[operation].add(parts_[index].latencies[operation]);
        for (const HeatMap::Cell& cell : heat_.ranks[static_cast<int>(index)]) {
            const uint64_t start = cell.column * heat_.column_ns;
            job.heat_by_file_system.add(static_cast<int>(row), {start, start}, cell);
        }
    }
    times = job_times_.finish();
    times.resize(2);
    job.bandwidth = {storage_bytes_, {times[reading], times[writing]}};
}

} // namespace iogauge::analysis
