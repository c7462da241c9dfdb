#include "command/formats/darshan/file_systems.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/mount_table.hpp"
#include "command/analysis/path_kinds.hpp"

namespace iogauge::formats::darshan {
namespace {

using analysis::several_ranks;

// The log does not say whether one rank was the slowest on all shared files, so that is assumed, as Darshan does.
ByDirection<uint64_t> slowest_of(const std::map<int, ByDirection<uint64_t>>& ranks) {
    ByDirection<uint64_t> slowest{};
    for (const auto& [rank, time] : ranks)
        for (const Direction direction : directions)
            slowest[direction] = std::max(slowest[direction], rank == several_ranks ? 0 : time[direction]);
    if (ranks.contains(several_ranks))
        add_sums(slowest, ranks.at(several_ranks));
    return slowest;
}

} // namespace

RecordTimes times_of_record(const analysis::FileDetail& detail, int rank, int ranks) {
    const IoLayer layer = analysis::main_layer_of(detail.counters);
    const uint64_t slowest = detail.spreads[layer].slowest.time;
    const double even = rank == several_ranks ? analysis::ratio(1, std::max(ranks, 1)) : 1;
    const double share = std::clamp(analysis::ratio(slowest, detail.counters.cost(layer, 0).time), even, 1.0);
    RecordTimes times{rank, layer == IoLayer::mpiio};
    for (const Direction direction : directions) {
        const analysis::Effort effort = analysis::effort_of(detail.counters, direction);
        times.time[direction] =
            rank == several_ranks ? analysis::scaled(effort.transfer_time + effort.other_time, share) : effort.time();
    }
    return times;
}

void FileSystemSums::add(analysis::FileRow& row, const std::vector<RecordTimes>& records) {
    if (const recording::Mount* mount = analysis::mount_by_path(job_.mounts, row.path))
        row.mount = mount - job_.mounts.data();
    auto& [system, system_times] = by_mount_[row.mount];
    system.mount = row.mount;
    system.cost += row.cost;
    if (row.cost.lacks_time)
        return;
    add_sums(system.bandwidth.bytes, row.cost.bytes);
    const bool is_storage = analysis::is_storage(row.path, FileKind::unknown);
    if (is_storage)
        add_sums(job_.bandwidth.bytes, row.cost.bytes);

    RankTimes own;
    for (const Direction direction : directions) {
        const auto is_timed_mpi_io = [&](const RecordTimes& one) { return one.is_mpi_io && one.time[direction] != 0; };
        const bool has_mpi_io = std::ranges::any_of(records, is_timed_mpi_io);
        for (const RecordTimes& record : records) {
            const uint64_t time = record.is_mpi_io == has_mpi_io ? record.time[direction] : 0;
            own[record.rank][direction] += time;
            system_times[record.rank][direction] += time;
            of_job_[record.rank][direction] += is_storage ? time : 0;
        }
    }
    row.busy_time = slowest_of(own);
}

void FileSystemSums::finish() {
    for (auto& [mount, sums] : by_mount_) {
        sums.first.bandwidth.time = slowest_of(sums.second);
        job_.file_systems.push_back(std::move(sums.first));
    }
    job_.bandwidth.time = slowest_of(of_job_);
}

} // namespace iogauge::formats::darshan
