// Jobs that are built by hand, so that the rules' edges can be tested with exact times.
#pragma once

#include "command/analysis/findings/collector.hpp"
#include "command/analysis/findings/findings.hpp"

#include <catch2/catch.hpp>

namespace iogauge::analysis {

using Kinds = std::vector<std::string>;
using recording::FileData;

inline constexpr uint64_t us = 1000;
inline constexpr uint64_t ms = 1000 * us;
inline constexpr uint64_t second = 1000 * ms;
inline constexpr uint64_t mebibyte = 1 << 20;

// Opened once, and moved from start to end.
inline FileData file_with(Direction direction, uint64_t calls, uint64_t size, uint64_t time,
                          std::string_view path = "/data") {
    FileData file;
    file.path = path;
    file.kind = FileKind::regular;
    file.counters.has_layer[IoLayer::posix] = true;
    file.counters.open_seek_stat.opens = 1;
    Transfers& side = file.counters.transfers[direction];
    side.sizes[size_bucket(size)] = calls;
    side.bytes = calls * size;
    side.max_byte = excess(side.bytes, 1);
    side.consecutive = calls - 1;
    side.time = time;
    side.slowest_time = time / calls;
    side.slowest_size = size;
    return file;
}

inline FileData folder_with(std::vector<std::pair<IoOperation, OperationSums>> calls,
                            std::string_view path = "/folder") {
    FileData folder;
    folder.path = path;
    folder.kind = FileKind::directory;
    folder.has_layers = false;
    folder.calls = std::move(calls);
    return folder;
}

inline FileData through_mpiio(FileData file, mpiio::Form form) {
    const Transfers& beneath = file.counters.transfers[writing];
    MpiTransfers& side = file.counters.mpi.transfers[writing];
    file.counters.has_layer[IoLayer::mpiio] = true;
    file.counters.mpi.collective_opens = 1;
    side.calls[form] = beneath.calls();
    side.sizes = beneath.sizes;
    side.bytes = beneath.bytes;
    side.time = beneath.time;
    return file;
}

struct HandBuilt {
    Job job;
    SymptomCollector collector;
    Verdict verdict;

    explicit HandBuilt(uint64_t elapsed = 10 * second) { job.elapsed = elapsed; }

    void add_program(const std::vector<FileData>& files, ProgramFacts facts = {}) {
        collector.begin_program(std::move(facts));
        for (const FileData& file : files)
            collector.add_file(file, 0);
        collector.end_program();
    }

    void add_files_of_rank(int rank, const std::vector<FileData>& files) { add_program(files, {rank, true}); }

    // As in a Darshan log.
    void add_shared_file(const FileData& file, uint64_t ranks, RankSpread::Extreme slowest) {
        SymptomCollector::Record record{several_ranks, true, 0, {ranks}};
        for (const IoLayer layer : io_layers)
            record.spreads[layer].slowest = slowest;
        collector.add_record(file, record);
    }

    // One that runs as long as the job, and is in `function` when it is not busy.
    void add_rank(uint64_t busy, uint64_t io = 0, std::string_view function = "MPI_Barrier") {
        const uint64_t run = job.elapsed.value_or(0);
        const auto rank = static_cast<int>(job.mpi.size());
        recording::MpiData data;
        data.process = {MpiProcess::initialised | MpiProcess::finalised, rank, 0, {1, 1 + run}};
        data.threads = 1;
        data.calls[mpi_function_named(function).value_or(0)] = {1, run - busy, {}};
        Totals totals;
        totals.direct[writing].time = io;
        job.mpi.push_back(make_mpi_rank(rank, data, totals, {}, run));
        add_files_of_rank(rank, {});
    }

    void add_wait(WaitPattern pattern, int rank, int awaited, uint64_t time) {
        job.waits = job.waits.value_or(std::vector<Wait>{});
        job.waits->push_back({pattern, rank, "MPI_Something", {}, awaited, 1, time});
    }

    Kinds kinds(uint64_t ranks = 0) {
        job.symptoms = collector.finish(job, std::max<uint64_t>(ranks, job.mpi.size()));
        verdict = judge(job);
        Kinds kinds;
        for (const Finding& finding : verdict.findings)
            kinds.push_back(finding.kind);
        return kinds;
    }

    [[nodiscard]] const Finding& first() const { return verdict.findings.at(0); }
    [[nodiscard]] double seconds(size_t index = 0) const { return ratio(verdict.findings.at(index).time, second); }
};

inline Kinds kinds_of(const std::vector<FileData>& files, uint64_t elapsed = 10 * second, ProgramFacts facts = {}) {
    HandBuilt run(elapsed);
    run.add_program(files, std::move(facts));
    return run.kinds();
}

inline Approx about(double seconds) {
    return Approx(seconds).epsilon(0.03);
}

} // namespace iogauge::analysis
