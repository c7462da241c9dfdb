// The POSIX calls beneath MPI-IO are chosen by the MPI library, and their time is part of the MPI calls'. So they get
// no claims of their own, but they tell what the MPI calls cost.
#include "command/analysis/arithmetic.hpp"
#include "command/analysis/findings/file_transfers.hpp"

#include <numeric>

namespace iogauge::analysis {
namespace {

Side mpi_side(const MpiTransfers& side, Direction direction) {
    const uint64_t calls = std::accumulate(side.calls.begin(), side.calls.end(), uint64_t{0});
    return {direction, calls, side.bytes, side.time, &side.sizes, side.slowest_time, side.slowest_size};
}

Claim claim_of(Pattern pattern, const Side& side) {
    return {pattern, side.time, {}, {.seen = side.seen(), .operation = operation_of(side.direction), .is_mpiio = true}};
}

Claim independent_calls(const Side& side, const Side& beneath, bool is_shared, uint64_t opens) {
    const Pattern small = side.direction == reading ? Pattern::small_reads : Pattern::small_writes;
    Claim claim = claim_of(is_shared ? Pattern::independent_mpiio : small, side);
    // A view with holes splits a call into many.
    claim.load = beneath.calls > side.calls ? beneath.load() : side.load();
    claim.load.time = side.load().time;
    claim.load.needed_calls = opens;
    return claim;
}

// Each call costs an exchange between the ranks, and the system calls of those ranks that do the I/O.
Claim collective_calls(const Side& side, const Side& beneath, uint64_t opens, uint64_t ranks) {
    Claim claim = claim_of(Pattern::small_collectives, side);
    const Load load = side.load();
    if (side.calls / few_calls < opens || load.mean_size() * 4 > large_call)
        return claim;
    claim.load = beneath.load();
    claim.load.needed_calls = opens;
    const double exchange = ratio(excess(load.time, beneath.time), side.calls);
    // In a sum over ranks, that time also holds each rank's wait for the bytes of all.
    claim.load.fixed_saving =
        scaled(side.calls - opens, default_latency(load.mean_size() * static_cast<double>(ranks), exchange));
    return claim;
}

// Darshan has one time for opens, closes and changes of view.
void examine_metadata(const MpiFileCounters& mpi, const FileContext& context, std::vector<Claim>& claims) {
    const uint64_t opens = mpi.collective_opens + mpi.independent_opens;
    constexpr uint64_t views_worth_an_open = 20;
    const uint64_t view_time = context.view_time != 0
                                   ? std::min(mpi.views * context.view_time, mpi.meta_time)
                                   : scaled(mpi.meta_time, ratio(mpi.views, mpi.views + opens * views_worth_an_open));
    // HDF5 sets a view for each transfer and takes it back afterwards, so its views go when its small calls do.
    const auto small = std::ranges::find_if(claims, [](const Claim& claim) {
        return claim.pattern == Pattern::small_collectives && claim.load.fixed_saving != 0;
    });
    const uint64_t transfers =
        mpi_side(mpi.transfers[reading], reading).calls + mpi_side(mpi.transfers[writing], writing).calls;
    if (small != claims.end() && ratio(mpi.views, transfers) > 1.5 && ratio(mpi.views, transfers) < 2.5) {
        small->time += view_time;
        small->load.fixed_saving += view_time;
    } else if (mpi.views != 0) {
        claims.push_back({Pattern::repeated_views,
                          view_time,
                          {.fixed_saving = mpi.views / 4 < opens ? 0 : scaled(view_time, 1 - ratio(opens, mpi.views))},
                          {.seen = {.calls = opens + mpi.views, .opens = opens, .time = mpi.meta_time},
                           .operation = IoOperation::open}});
    }
    const uint64_t time = mpi.meta_time - view_time;
    const bool is_storm = opens >= few_calls * context.ranks;
    const Pattern plain = mpi.collective_opens != 0 ? Pattern::plain_collectives : Pattern::plain_metadata;
    claims.push_back({is_storm ? Pattern::metadata_storm : plain,
                      time,
                      {.fixed_saving = is_storm ? scaled(time, 1 - ratio(context.ranks, opens)) : 0},
                      {.seen = {.calls = opens + mpi.views, .opens = opens, .time = mpi.meta_time},
                       .operation = IoOperation::open}});
}

} // namespace

void examine_mpiio(const recording::FileData& file, const FileContext& context, std::vector<Claim>& claims) {
    const MpiFileCounters& mpi = file.counters.mpi;
    const uint64_t opens = std::max(context.ranks, mpi.collective_opens + mpi.independent_opens);
    for (const Direction direction : directions) {
        const Side side = mpi_side(mpi.transfers[direction], direction);
        const Side beneath = posix_side(file.counters, direction);
        const auto& forms = mpi.transfers[direction].calls;
        const uint64_t collective = forms[mpiio::collective] + forms[mpiio::split];
        if (side.calls == 0)
            continue;
        if (collective == 0) {
            claims.push_back(independent_calls(side, beneath, mpi.collective_opens != 0, opens));
            claims.push_back(claim_of(direction == reading ? Pattern::all_reads : Pattern::all_writes, side));
        } else if (collective < side.calls / few_calls && beneath.time != 0) {
            // The collective calls may have waited for other ranks, so only the time beneath is the others' for sure.
            Claim& claim = claims.emplace_back(independent_calls(side, beneath, true, opens));
            claim.time = claim.load.time = std::min(claim.load.time, beneath.time);
            Claim rest = claim_of(Pattern::plain_collectives, side);
            rest.time = excess(side.time, claim.time);
            claims.push_back(std::move(rest));
        } else {
            claims.push_back(collective_calls(side, beneath, opens, context.ranks));
        }
    }
    if (mpi.syncs != 0) {
        const uint64_t bytes = mpi.transfers[writing].bytes;
        const bool are_frequent = mpi.syncs >= few_calls * context.ranks;
        claims.push_back(
            {are_frequent ? Pattern::frequent_syncs : Pattern::plain_collectives,
             mpi.sync_time,
             load_of(mpi.syncs, bytes, mpi.sync_time),
             {.seen = {.calls = mpi.syncs, .bytes = bytes, .time = mpi.sync_time}, .operation = IoOperation::sync}});
    }
    examine_metadata(mpi, context, claims);

    // The library reads a block before it writes parts of it, also beyond the end of the file.
    Side reads = posix_side(file.counters, reading);
    if (std::optional<Claim> empty = take_empty_reads(file, opens, reads)) {
        // Beneath collective calls only some ranks make these reads, and the finding takes its time from all.
        const auto above = std::ranges::find(claims, Pattern::independent_mpiio, &Claim::pattern);
        empty->time = above == claims.end() ? 0 : std::min(empty->time, above->time);
        if (above != claims.end()) {
            above->time -= empty->time;
            above->load.time = excess(above->load.time, empty->time);
        }
        empty->file.is_beneath_mpiio = true;
        claims.push_back(std::move(*empty));
    }
}

} // namespace iogauge::analysis
