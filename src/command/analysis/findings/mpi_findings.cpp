// A rank waits in MPI because another rank is delayed, so each second of waiting is charged to only one cause. The
// causes are tried in this order: I/O, a late partner, load imbalance, and collectives. What even the busiest
// rank spends in MPI beyond those is `mpi_bound`.
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

// The greatest of the ranks' values, against the mean of the others.
struct Lead {
    int rank = 0;
    uint64_t most = 0;
    uint64_t others = 0;
    std::optional<int> odd_one = {}; // the rank with the least, if most ranks are level with the leader

    [[nodiscard]] uint64_t margin() const { return excess(most, others); }
};

Lead lead_in(const std::map<int, uint64_t>& by_rank) {
    Lead lead;
    uint64_t sum = 0;
    for (const auto& [rank, value] : by_rank) {
        sum += value;
        if (value > lead.most)
            lead = {rank, value, 0};
    }
    lead.others = by_rank.size() < 2 ? 0 : (sum - lead.most) / (by_rank.size() - 1);
    const auto is_level = [&](const auto& entry) { return entry.second >= lead.most - lead.most / 20; };
    if (2 * std::ranges::count_if(by_rank, is_level) > std::ssize(by_rank))
        lead.odd_one = std::ranges::min_element(by_rank, {}, [](const auto& entry) { return entry.second; })->first;
    return lead;
}

// The waits of one pattern, on the rank that lost the most time to that pattern.
struct Waiting {
    uint64_t time = 0;
    uint64_t calls = 0;
    const Wait* longest = nullptr;
};

class MpiRules {
public:
    MpiRules(const Job& job, uint64_t run) : job_(job), run_(run) {
        for (const MpiRank& rank : job.mpi)
            threads_[rank.rank] = rank.data.threads;
        if (job.symptoms)
            for (const Lane& lane : job.symptoms->lanes)
                if (lane.is_mpi)
                    io_times_[lane.rank] = lane.own_io_time();
    }

    std::vector<Finding> apply(const MpiRank& busiest) {
        std::optional<std::map<int, uint64_t>> busy = busy_times();
        const uint64_t io_delay = busy ? take_io_delays(*busy) : lead_in(io_times_).margin();
        unexplained_ = excess(lead_in(waited({})).most, io_delay);
        if (busy) {
            work_ = lead_in(*busy);
            // The job cannot gain more than the run's length less the ranks' usual work. Without this limit, the whole
            // wait of one idle rank, such as a master, would count as lost time.
            unexplained_ = std::min(unexplained_, excess(longest_run(), io_delay + work_.others));
        }
        const uint64_t by_partners = find_late_partner(WaitPattern::late_sender);
        const uint64_t by_imbalance = find_imbalance(by_partners + find_late_partner(WaitPattern::late_receiver));
        find_collective_wait(by_imbalance + io_delay);
        find_mpi_bound(busiest);
        return std::move(findings_);
    }

private:
    // A rank that is busier than others because of its I/O has no more work than they. This takes such delays out of
    // `busy`, and returns the longest.
    uint64_t take_io_delays(std::map<int, uint64_t>& busy) {
        const auto& [idlest, least_busy] =
            *std::ranges::min_element(busy, {}, [](const auto& it) { return it.second; });
        const uint64_t usual_io = io_times_[idlest];
        const uint64_t usual_work = least_busy;
        uint64_t longest = 0;
        for (auto& [rank, time] : busy) {
            const uint64_t delay = std::min(excess(io_times_[rank], usual_io), time - usual_work);
            time -= delay;
            longest = std::max(longest, delay);
        }
        return longest;
    }

    // Returns each rank's time in computing and in I/O that does not wait for other ranks.
    [[nodiscard]] std::optional<std::map<int, uint64_t>> busy_times() const {
        std::map<int, uint64_t> busy;
        for (const MpiRank& rank : job_.mpi) {
            const auto useful = rank.useful_time();
            if (!useful)
                return std::nullopt;
            const auto io = io_times_.find(rank.rank);
            busy[rank.rank] = io == io_times_.end() ? *useful
                                                    : std::min(excess(*useful, rank.own_io_time()) + io->second,
                                                               *useful + excess(rank.split.io, rank.own_io_time()));
        }
        return busy.size() < 2 ? std::nullopt : std::optional(busy);
    }

    [[nodiscard]] uint64_t longest_run() const {
        uint64_t longest = 0;
        for (const MpiRank& rank : job_.mpi)
            longest = std::max(longest, rank.data.process.run.length());
        return longest;
    }

    [[nodiscard]] std::span<const Wait> waits() const { return job_.waits ? *job_.waits : std::span<const Wait>{}; }

    // Returns each rank's waiting time, divided by its number of threads.
    [[nodiscard]] std::map<int, uint64_t> waited(std::optional<WaitPattern> pattern) const {
        std::map<int, uint64_t> times;
        for (const Wait& wait : waits())
            if (!pattern || wait.pattern == pattern)
                times[wait.rank] += wait.time;
        for (auto& [rank, time] : times)
            if (const auto threads = threads_.find(rank); threads != threads_.end())
                time /= std::max<size_t>(threads->second, 1);
        return times;
    }

    [[nodiscard]] Waiting worst_waiting(WaitPattern pattern) const {
        const Lead lead = lead_in(waited(pattern));
        Waiting worst{lead.most};
        for (const Wait& wait : waits()) {
            if (wait.pattern != pattern || wait.rank != lead.rank)
                continue;
            worst.calls += wait.calls;
            if (!worst.longest || wait.time > worst.longest->time)
                worst.longest = &wait;
        }
        return worst;
    }

    // Adds a finding, or returns null if earlier findings leave too little of the waiting time unexplained.
    Finding* raise(const Waiting& waiting, uint64_t time, std::string_view cause) {
        time = std::min({time, unexplained_, run_});
        if (!waiting.longest || !worth_a_change.is_met(time, run_))
            return nullptr;
        unexplained_ -= time;
        const Wait& longest = *waiting.longest;
        Finding& finding = findings_.emplace_back();
        finding.time = time;
        finding.rank = longest.rank;
        finding.program = program_of(longest.rank);
        finding.site = longest.site;
        finding.evidence = fmt::format("Rank {} waited {} in {} call{} for {}, mostly in {} for rank {}.", longest.rank,
                                       human_time(waiting.time), human_count(waiting.calls),
                                       waiting.calls == 1 ? "" : "s", cause, longest.function, longest.awaited_rank);
        return &finding;
    }

    uint64_t find_late_partner(WaitPattern pattern) {
        const bool sender = pattern == WaitPattern::late_sender;
        const Waiting waiting = worst_waiting(pattern);
        Finding* finding = raise(waiting, waiting.time, sender ? "a send to begin" : "a receive to be posted");
        if (!finding)
            return 0;
        finding->kind = sender ? "late_sender" : "late_receiver";
        finding->title = sender ? "Late senders" : "Late receivers";
        finding->advice = sender ? "Send as soon as the data is ready, or post MPI_Irecv and do other work before "
                                   "waiting for it."
                                 : "Post the receive earlier, with MPI_Irecv, or send with MPI_Isend and do other work "
                                   "before waiting for it.";
        if (waiting.longest->awaited_rank == work_.rank && work_.margin() > finding->time / 2) {
            finding->evidence +=
                fmt::format(" That rank also works {} longer than the others, on average.", human_time(work_.margin()));
            finding->advice.insert(0, fmt::format("Take work off rank {}, since the load is uneven. ", work_.rank));
        }
        return finding->time;
    }

    // Returns the time charged to load imbalance. `claimed` is the time already charged to late partners.
    uint64_t find_imbalance(uint64_t claimed) {
        // Cores differ in speed from moment to moment, and a smaller imbalance may be no more than that.
        constexpr Threshold above_noise{100'000'000, 20};
        const uint64_t time = std::min(excess(work_.margin(), claimed), run_);
        if (!worth_a_change.is_met(time, run_) || !above_noise.is_met(time, work_.most))
            return 0;
        unexplained_ = excess(unexplained_, time);
        Finding& finding = findings_.emplace_back();
        finding.kind = "load_imbalance";
        finding.title = "Load imbalance";
        finding.claim = Finding::Claim::rough_saving;
        finding.time = time;
        finding.rank = work_.rank;
        finding.program = program_of(work_.rank);
        finding.evidence = fmt::format("Rank {} worked for {}, and the others for {} on average.", work_.rank,
                                       human_time(work_.most), human_time(work_.others));
        if (const Wait* wait = worst_waiting(WaitPattern::collective).longest;
            wait && wait->awaited_rank == work_.rank) {
            finding.evidence += fmt::format(" They wait for it in {}.", wait->function);
            finding.site = wait->site;
        }
        const std::string saving = human_time(time - time / job_.mpi.size());
        if (work_.odd_one)
            finding.advice =
                fmt::format("Most ranks work about as long, but rank {} much less. Giving it an even share saves {}.",
                            *work_.odd_one, saving);
        else
            finding.advice =
                fmt::format("Find what rank {} does that the others do not, or whether its node is slower. If "
                            "that work must be done, spreading it evenly saves {}.",
                            work_.rank, saving);
        return time;
    }

    void find_collective_wait(uint64_t claimed) {
        const Waiting waiting = worst_waiting(WaitPattern::collective);
        if (Finding* finding = raise(waiting, excess(waiting.time, claimed), "other ranks to reach a collective")) {
            finding->kind = "collective_wait";
            finding->title = "Waiting at collectives";
            finding->advice =
                "Even out the work between one collective and the next, not only over the whole run. Drop "
                "barriers that are not needed, or overlap the wait with a call such as MPI_Iallreduce.";
        }
    }

    [[nodiscard]] std::string program_of(int rank) const {
        const auto process = std::ranges::find_if(
            job_.processes, [&](const ProcessRow& it) { return it.rank == rank && it.called_mpi; });
        return process == job_.processes.end() ? "" : std::filesystem::path(process->program).filename().string();
    }

    void find_mpi_bound(const MpiRank& rank) {
        uint64_t explained = 0;
        for (const Finding& finding : findings_)
            explained += finding.kind == "load_imbalance" ? 0 : finding.time;
        if (std::optional<Finding> finding = mpi_bound(job_, rank, explained, run_)) {
            finding->program = program_of(rank.rank);
            findings_.push_back(std::move(*finding));
        }
    }

    const Job& job_;
    uint64_t run_;
    std::map<int, size_t> threads_;
    std::map<int, uint64_t> io_times_;
    Lead work_;
    uint64_t unexplained_ = 0; // waiting time that no finding explains yet
    std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> mpi_findings(const Job& job, uint64_t run, const MpiRank& busiest) {
    return MpiRules(job, run).apply(busiest);
}

} // namespace iogauge::analysis
