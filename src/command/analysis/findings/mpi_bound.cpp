// The finding for a large part of the run that even the busiest rank spent in MPI.
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

// Starting and ending MPI takes a second or so in every job, and no program can change that.
constexpr uint64_t usual_start_and_end = 2'000'000'000;

bool starts_or_ends(const MpiFunction& function) {
    return function.kind == MpiKind::init || function.kind == MpiKind::finalize;
}

std::string_view advice_for(const MpiFunction& function, const MpiCalls& calls) {
    const std::string_view name = function.name;
    constexpr uint64_t large_message = 64 << 10;
    if (starts_or_ends(function))
        return "Do more work in each MPI job, or ask the site's staff why MPI is slow to start and end.";
    if (name == "MPI_Barrier")
        return "Drop barriers that are not needed, and even out the work between the others.";
    if (name.starts_with("MPI_Wait") || name.starts_with("MPI_Test") || name.ends_with("probe") ||
        name.ends_with("Probe"))
        return "Do other work while messages are under way, or send fewer messages or fewer bytes.";
    if ((calls.bytes[reading] + calls.bytes[writing]) / std::max<uint64_t>(calls.calls, 1) >= large_message)
        return "The messages are large. Send fewer bytes, overlap them with computing, or keep ranks that exchange "
               "much on one node.";
    return "Make fewer calls with more data in each, overlap them with computing, or give each rank more work by "
           "using fewer ranks.";
}

} // namespace

uint64_t communication_time(const MpiRank& rank) {
    uint64_t time = 0;
    for (const auto& [number, calls] : rank.data.calls)
        if (const MpiFunction& function = mpi_functions()[number];
            !starts_or_ends(function) && function.kind != MpiKind::io)
            time += calls.time;
    return time;
}

std::optional<Finding> mpi_bound(const Job& job, const MpiRank& rank, uint64_t explained, uint64_t run) {
    const uint64_t communication = communication_time(rank);
    const uint64_t ends = excess(rank.split.mpi, communication);
    const bool counts_ends = ends / std::max<size_t>(rank.processes, 1) > usual_start_and_end;
    const uint64_t all = communication / std::max<size_t>(rank.data.threads, 1) + (counts_ends ? ends : 0);
    const uint64_t time = std::min(excess(all, explained), run);
    if (!large_part.is_met(time, run))
        return std::nullopt;

    const auto& [number, calls] = *std::ranges::max_element(rank.data.calls, {}, [&](const auto& entry) {
        const MpiFunction& function = mpi_functions()[entry.first];
        return function.kind == MpiKind::io || (starts_or_ends(function) && !counts_ends) ? 0 : entry.second.time;
    });
    const MpiFunction& function = mpi_functions()[number];
    Finding finding;
    finding.kind = "mpi_bound";
    finding.title = "Time in MPI that fits no known pattern";
    finding.time = time;
    finding.claim = Finding::Claim::spent;
    finding.rank = rank.rank;
    finding.evidence =
        fmt::format("Rank {} spends the least time in MPI. Its costliest function is {}: {} took {}, or {} each.",
                    rank.rank, function.name, counted(calls.calls, "call"), human_time(calls.time),
                    human_time(calls.time / std::max<uint64_t>(calls.calls, 1)));
    if (const auto [received, sent] = calls.bytes; received + sent != 0)
        finding.evidence += fmt::format(" They sent {} and received {}.", human_bytes(sent), human_bytes(received));
    finding.advice = advice_for(function, calls);
    const auto site = std::ranges::find(job.sites, std::string_view(function.name), &CallSiteRow::activity);
    if (site != job.sites.end() && !site->place.file.empty())
        finding.site = site->place;
    return finding;
}

} // namespace iogauge::analysis
