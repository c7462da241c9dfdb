#include "command/analysis/critical_path.hpp"

namespace iogauge::analysis {
namespace {

struct Candidate {
    size_t row = 0;
    Interval life;
    uint64_t busy = 0; // in computing, on files, and in waiting for locks
    bool waits_for_children = false;

    // Processes that hardly ever wait are equal in this, and the one that lives longest then comes first.
    [[nodiscard]] double load() const { return std::min(ratio(busy, life.length()), 0.95); }
};

// The moments that no process has yet been chosen for.
class FreeTime {
public:
    // Returns how much of the span was still free.
    uint64_t take(Interval span) {
        uint64_t free = span.length();
        Interval joined = span;
        for (auto next = taken_.lower_bound(span.start); next != taken_.end() && next->second <= span.end;) {
            const auto [end, start] = *next;
            free = excess(free, excess(std::min(end, span.end), std::max(start, span.start)));
            joined = {std::min(joined.start, start), std::max(joined.end, end)};
            next = taken_.erase(next);
        }
        taken_.emplace(joined.end, joined.start);
        return free;
    }

private:
    std::map<uint64_t, uint64_t> taken_; // starts by ends
};

std::vector<Candidate> candidates_in(const Job& job, uint64_t run) {
    const std::vector<uint64_t> with_children = times_with_children(job);
    std::vector<Candidate> candidates;
    for (const ProcessRow& process : job.processes) {
        const size_t row = candidates.size();
        const uint64_t start = process.start.value_or(0);
        const uint64_t length = process.elapsed.value_or(excess(run, start));
        const TimeSpent spent = time_spent(process, length);
        const uint64_t busy = spent.computing + spent.io + process.totals.locks.time;
        // Starting a child takes some work, which overlaps the child's life.
        const bool waits =
            with_children[row] != 0 && busy <= excess(length, with_children[row] - with_children[row] / 10);
        candidates.push_back({row, {start, start + length}, busy, waits});
    }
    return candidates;
}

// A process runs in the background if nothing starts when it ends, and a sibling that ran beside it goes on for much
// longer. That sibling must not have waited for it on a pipe, nor have been killed, as a watchdog is.
void mark_background(const Job& job, std::vector<const Candidate*> siblings, std::vector<bool>& is_background) {
    const auto start_of = [](const Candidate* sibling) { return sibling->life.start; };
    std::ranges::sort(siblings, {}, start_of);
    std::vector<const Candidate*> last_to_end; // of the siblings up to each
    for (const Candidate* sibling : siblings) {
        const bool is_later = last_to_end.empty() || (sibling->life.end > last_to_end.back()->life.end &&
                                                      job.processes[sibling->row].fate != Fate::signalled);
        last_to_end.push_back(is_later ? sibling : last_to_end.back());
    }
    for (const Candidate* sibling : siblings) {
        const Interval life = sibling->life;
        const uint64_t margin = life.length() / 10;
        const auto beside = std::ranges::upper_bound(siblings, life.start + margin, {}, start_of) - siblings.begin();
        if (beside == 0)
            continue;
        const Candidate& longest = *last_to_end[beside - 1];
        const ProcessRow& process = job.processes[longest.row];
        const auto next = std::ranges::lower_bound(siblings, life.end, {}, start_of);
        is_background[sibling->row] = longest.life.end > life.end + life.length() / 2 &&
                                      process.fate != Fate::signalled && process.pipe_time < life.length() / 2 &&
                                      (next == siblings.end() || start_of(*next) > life.end + margin);
    }
}

bool outlives_job(const Job& job, const Candidate& candidate) {
    const ProcessRow& process = job.processes[candidate.row];
    if (!job.elapsed || process.is_the_command || (job.fate != Fate::exited && job.fate != Fate::immediate_exit))
        return false;
    return process.fate == Fate::running || candidate.life.end > *job.elapsed + *job.elapsed / 10;
}

std::vector<bool> background_processes(const Job& job, std::span<const Candidate> candidates) {
    std::map<std::optional<size_t>, std::vector<const Candidate*>> children;
    for (const Candidate& candidate : candidates)
        children[job.processes[candidate.row].parent_row].push_back(&candidate);
    std::vector<bool> is_background(candidates.size());
    for (std::vector<std::optional<size_t>> parents{std::nullopt}; !parents.empty();) {
        const std::optional<size_t> parent = parents.back();
        parents.pop_back();
        const std::vector<const Candidate*>& siblings = children[parent];
        mark_background(job, siblings, is_background);
        for (const Candidate* child : siblings) {
            if ((parent && is_background[*parent]) || outlives_job(job, *child))
                is_background[child->row] = true;
            parents.emplace_back(child->row);
        }
    }
    return is_background;
}

// A parent that waits gets only the time that its children leave, and a child is shorter than its parent.
bool comes_first(const Candidate& a, const Candidate& b) {
    if (a.waits_for_children != b.waits_for_children)
        return b.waits_for_children;
    if (a.waits_for_children)
        return a.life.length() < b.life.length();
    return std::pair(a.load(), a.life.length()) > std::pair(b.load(), b.life.length());
}

void add_share(TimeSpent& into, TimeSpent spent, double share) {
    for (uint64_t& time : words_of(spent))
        time = scaled(time, share);
    add_sums(into, spent);
}

} // namespace

CriticalPath critical_path(const Job& job, uint64_t run) {
    CriticalPath path{std::vector<double>(job.processes.size())};
    std::vector<Candidate> candidates = candidates_in(job, run);
    const std::vector<bool> is_background = background_processes(job, candidates);
    if (!job.mpi.empty()) {
        path.busiest_rank = &*std::ranges::min_element(job.mpi, {}, [](const MpiRank& rank) { return rank.split.mpi; });
        path.spent = time_spent(job, *path.busiest_rank, run);
    }
    // A rank is on the path for its whole life, except while it waits for a child.
    std::ranges::stable_sort(candidates, comes_first);
    std::stable_partition(candidates.begin(), candidates.end(), [&](const Candidate& it) {
        return job.processes[it.row].called_mpi && !it.waits_for_children;
    });

    FreeTime free;
    for (const Candidate& candidate : candidates) {
        const ProcessRow& process = job.processes[candidate.row];
        const bool is_of_rank = std::ranges::binary_search(job.mpi, process.rank, {}, &MpiRank::rank);
        path.shares[candidate.row] = is_of_rank && (process.called_mpi || !is_background[candidate.row]) ? 1 : 0;
        if (is_of_rank ? process.rank != path.busiest_rank->rank || path.shares[candidate.row] == 0
                       : is_background[candidate.row])
            continue;
        const uint64_t time = free.take(candidate.life);
        if (is_of_rank && (process.called_mpi || !job.has_counts())) {
            path.spent.waiting = excess(path.spent.waiting, candidate.life.length() - time);
            continue;
        }
        const uint64_t length = candidate.waits_for_children ? std::max(time, candidate.busy) : candidate.life.length();
        path.shares[candidate.row] = length == 0 ? 1 : ratio(time, length);
        add_share(path.spent, time_spent(process, length), path.shares[candidate.row]);
    }
    return path;
}

} // namespace iogauge::analysis
