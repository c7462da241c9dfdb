// The findings that compare the I/O of an MPI job's ranks.
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::analysis {
namespace {

// A rank's reads and writes outside collective MPI-IO.
struct Peer {
    const Lane* lane = nullptr;
    Symptom transfers;

    explicit Peer(const Lane& of) : lane(&of), transfers(of.total(Pattern::all_reads)) {
        transfers.add(of.total(Pattern::all_writes));
    }
    [[nodiscard]] uint64_t time() const { return transfers.time; }
    [[nodiscard]] uint64_t bytes() const { return transfers.seen.bytes; }
};

std::vector<Peer> peers_in(const Symptoms& symptoms) {
    std::vector<Peer> peers;
    for (const Lane& lane : symptoms.lanes)
        if (lane.is_mpi)
            peers.emplace_back(lane);
    // Ranks that have no lane are all alike. A majority of them is enough for a median.
    const uint64_t missing = std::min<uint64_t>(excess(symptoms.mpi_ranks, peers.size()), peers.size() + 1);
    peers.insert(peers.end(), missing, Peer(symptoms.of_other_ranks));
    return peers;
}

Seen sum_over_ranks(const Symptoms& symptoms, Pattern pattern) {
    Seen sum;
    uint64_t missing = symptoms.mpi_ranks;
    for (const Lane& lane : symptoms.lanes) {
        if (lane.is_mpi) {
            add_sums(sum, lane.total(pattern).seen);
            missing = excess(missing, 1);
        }
    }
    const Seen each = symptoms.of_other_ranks.total(pattern).seen;
    add_sums(sum, {.bytes = each.bytes * missing, .time = each.time * missing});
    return sum;
}

// Returns the mean time that the other ranks spent in MPI, or the whole run if that is unknown. This limits what a
// rank's I/O can cost the job, because I/O that overlaps the others' computing delays nobody.
uint64_t time_others_waited(const Inquiry& inquiry, const std::set<int>& ranks) {
    uint64_t sum = 0;
    for (const MpiRank& other : inquiry.job.mpi) {
        if (!other.has(MpiProcess::finalised))
            return inquiry.run;
        sum += ranks.contains(other.rank) ? 0 : other.split.mpi + excess(other.split.io, other.own_io_time());
    }
    return inquiry.job.mpi.size() <= ranks.size() ? inquiry.run : sum / (inquiry.job.mpi.size() - ranks.size());
}

// Returns the one place that all slow ranks use and no fast one does.
template <class Place, class PlacesOf>
std::optional<Place> place_to_blame(std::span<const Peer> slow, std::span<const Peer> fast, PlacesOf places_of) {
    std::set<Place> suspects = places_of(slow.front());
    for (const Peer& peer : slow) {
        const std::set<Place> own = places_of(peer);
        std::erase_if(suspects, [&](const Place& place) { return !own.contains(place); });
    }
    bool has_other_place = false;
    for (const Peer& peer : fast) {
        for (const Place& place : places_of(peer)) {
            suspects.erase(place);
            has_other_place = true;
        }
    }
    return suspects.size() == 1 && has_other_place ? std::optional(*suspects.begin()) : std::nullopt;
}

void name_the_cause(const Inquiry& inquiry, std::span<const Peer> slow, std::span<const Peer> fast, Finding& finding) {
    const Job& job = inquiry.job;
    const auto node = place_to_blame<std::string>(slow, fast, [&](const Peer& peer) {
        const auto process = std::ranges::lower_bound(job.processes, peer.lane->rank, {}, &ProcessRow::rank);
        const bool is_known =
            process != job.processes.end() && process->rank == peer.lane->rank && !process->host.empty();
        return is_known ? std::set{process->host} : std::set<std::string>{};
    });
    const auto target = place_to_blame<int64_t>(
        slow, fast, [&](const Peer& peer) { return job.stripes.targets_of(peer.transfers.costliest.path); });
    if (node && (slow.size() > 1 || !target)) {
        finding.kind = "slow_node";
        finding.title = "One node's I/O is slow";
        finding.evidence += fmt::format(" Only the ranks on {} are that slow.", *node);
        finding.advice = fmt::format("Report {} to the site's staff, and leave it out of the next job.", *node);
    } else if (target) {
        finding.kind = "slow_target";
        finding.title = "One storage target is slow";
        finding.evidence += fmt::format(" Only the files on target {} are that slow.", *target);
        finding.advice = fmt::format("Report Lustre's target {} to the site's staff. Meanwhile put the files on other "
                                     "targets, with `lfs setstripe --ost`.",
                                     *target);
    } else if (inquiry.shared_file(finding.path)) {
        finding.kind = "straggler";
        finding.title = "A straggler on a shared file";
        finding.advice = "Its bytes do not explain the delay. Look for a slow node or storage target, and align each "
                         "rank's part to the file's stripes so that ranks do not contend for locks.";
    } else {
        finding.kind = "slow_file";
        finding.title = "One rank's file is slow";
        finding.advice =
            "Its bytes do not explain the delay. See whether the file lies on other storage than the other "
            "ranks' files, or whether something else keeps its server or its node busy.";
    }
}

// The share of a rank's transfers that no pattern and no slow storage explains.
double plain_share(const Inquiry& inquiry, const Peer& peer) {
    uint64_t explained = 0;
    for (const auto& [key, symptom] : peer.lane->symptoms)
        explained += is_of_transfers(key.first) && inquiry.explained.patterns.contains(key) ? symptom.at_stake : 0;
    return inquiry.explained.usual_share.contains(peer.lane) ? 0 : ratio(excess(peer.time(), explained), peer.time());
}

// Returns what spreading `time` of the rank's transfers evenly would save.
uint64_t evening_saves(const Inquiry& inquiry, const Peer& peer, uint64_t time, uint64_t all_time) {
    const uint64_t lead = std::min(time, excess(peer.time(), all_time / inquiry.symptoms.mpi_ranks));
    return std::min(inquiry.within_run(scaled(lead, plain_share(inquiry, peer)), *peer.lane),
                    time_others_waited(inquiry, {peer.lane->rank}));
}

bool find_lone_rank(Inquiry& inquiry, const Peer& peer, const ByDirection<Seen>& all) {
    const uint64_t ranks = inquiry.symptoms.mpi_ranks;
    Symptom alone;
    uint64_t all_bytes = 0;
    std::vector<std::string_view> verbs;
    for (const Direction direction : directions) {
        const Symptom own = peer.lane->total(direction == reading ? Pattern::all_reads : Pattern::all_writes);
        if (own.seen.bytes < large_call || ratio(own.seen.bytes, all[direction].bytes) < 0.95)
            continue;
        alone.add(own);
        all_bytes += all[direction].bytes;
        verbs.emplace_back(direction == reading ? "read" : "wrote");
    }
    const uint64_t time =
        evening_saves(inquiry, peer, scaled(alone.time, 1 - ratio(1, ranks)), all[reading].time + all[writing].time);
    if (!worth_a_change.is_met(time, inquiry.run))
        return false;
    inquiry.explained.transfer_time[peer.lane] += alone.time;
    Finding& finding = inquiry.raise(*peer.lane, alone, time);
    finding.kind = "one_rank_io";
    finding.title = "One rank does all the I/O";
    finding.evidence = fmt::format("Rank {} {} {} in {}, and the other {} {} in all.", peer.lane->rank,
                                   fmt::join(verbs, " and "), human_bytes(alone.seen.bytes),
                                   human_time(alone.seen.time), ranks == 2 ? "rank" : human_count(ranks - 1) + " ranks",
                                   human_bytes(excess(all_bytes, alone.seen.bytes)));
    finding.advice = "Let each rank move its own part, with collective MPI-IO or a library built on it, such as "
                     "parallel HDF5. The gain needs storage that is faster for many clients than for one.";
    return true;
}

} // namespace

void find_slow_ranks(Inquiry& inquiry) {
    std::vector<Peer> peers = peers_in(inquiry.symptoms);
    if (peers.size() < 2)
        return;
    std::ranges::stable_sort(peers, std::greater{}, &Peer::time);
    const Peer slowest = peers.front();
    // Only ranks that do about the same can be compared.
    const auto is_like = [](uint64_t own, uint64_t other) {
        return ratio(std::min(own, other), std::max(own, other)) >= 0.8;
    };
    std::erase_if(peers, [&](const Peer& peer) {
        return !is_like(peer.bytes(), slowest.bytes()) || 2 * peer.transfers.seen.calls < slowest.transfers.seen.calls;
    });
    if (peers.size() < 2 || slowest.lane == &inquiry.symptoms.of_other_ranks)
        return;
    const Peer& usual = peers[(peers.size() + 1) / 2];
    const uint64_t times_slower = inquiry.shared_file(slowest.transfers.costliest.path) ? 2 : 3;
    if (slowest.time() / times_slower < usual.time())
        return;
    const auto first_fast = std::ranges::find_if(
        peers, [&](const Peer& peer) { return peer.time() <= usual.time() + (slowest.time() - usual.time()) / 3; });
    const std::span<const Peer> slow(peers.begin(), first_fast);
    std::set<int> slow_ranks;
    for (const Peer& peer : slow)
        slow_ranks.insert(peer.lane->rank);
    const uint64_t time = std::min(inquiry.within_run(slowest.time() - usual.time(), *slowest.lane),
                                   time_others_waited(inquiry, slow_ranks));
    // Times are noisy, so the delay must be a large one.
    if (slow.empty() || !large_part.is_met(time, inquiry.run))
        return;
    for (const Peer& peer : slow) {
        inquiry.explained.usual_share[peer.lane] = ratio(usual.time(), peer.time());
        inquiry.explained.transfer_time[peer.lane] += peer.time();
    }
    Finding& finding = inquiry.raise(*slowest.lane, slowest.transfers, time);
    finding.claim = Finding::Claim::saving;
    finding.evidence = fmt::format("Rank {} took {} to move {}. A typical rank took {} for {}.", slowest.lane->rank,
                                   human_time(slowest.transfers.seen.time), human_bytes(slowest.bytes()),
                                   human_time(usual.transfers.seen.time), human_bytes(usual.bytes()));
    name_the_cause(inquiry, slow, {first_fast, peers.end()}, finding);
}

void find_uneven_ranks(Inquiry& inquiry) {
    const std::vector<Peer> peers = peers_in(inquiry.symptoms);
    if (peers.size() < 2)
        return;
    const ByDirection<Seen> all{sum_over_ranks(inquiry.symptoms, Pattern::all_reads),
                                sum_over_ranks(inquiry.symptoms, Pattern::all_writes)};
    const Peer& busiest = *std::ranges::max_element(peers, {}, &Peer::time);
    if (find_lone_rank(inquiry, busiest, all))
        return;
    const uint64_t others = inquiry.symptoms.mpi_ranks - 1;
    const uint64_t all_time = all[reading].time + all[writing].time;
    const uint64_t others_time = excess(all_time, busiest.transfers.seen.time) / others;
    const uint64_t others_bytes = excess(all[reading].bytes + all[writing].bytes, busiest.bytes()) / others;
    const uint64_t time = evening_saves(inquiry, busiest, busiest.time(), all_time);
    if (ratio(others_time, busiest.time()) > 0.8 || ratio(others_bytes, busiest.bytes()) > 0.8 ||
        !worth_a_change.is_met(time, inquiry.run))
        return;
    inquiry.explained.transfer_time[busiest.lane] += std::min(busiest.time(), explained_by(time));
    Finding& finding = inquiry.raise(*busiest.lane, busiest.transfers, time);
    finding.kind = "straggler";
    finding.title = "One rank has more I/O than the others";
    finding.evidence = fmt::format("Rank {} took {} to move {}. The other ranks took {} for {}, on average.",
                                   busiest.lane->rank, human_time(busiest.transfers.seen.time),
                                   human_bytes(busiest.bytes()), human_time(others_time), human_bytes(others_bytes));
    finding.advice = "Give the ranks equal parts of the data, or let collective MPI-IO even them out.";
}

} // namespace iogauge::analysis
