#include "command/analysis/findings/symptoms.hpp"

namespace iogauge::analysis {

void Symptom::add(const Symptom& more) {
    // Several runs of a program may use the same file in the same way.
    if (runs != 0 && more.runs != 0 && costliest.path == more.costliest.path &&
        costliest.operation == more.costliest.operation) {
        const uint64_t longest = std::max(costliest.seen.longest, more.costliest.seen.longest);
        add_sums(costliest.seen, more.costliest.seen);
        costliest.seen.longest = longest;
        costliest_time += more.costliest_time;
    } else if (more.costliest_time > costliest_time || costliest.seen.calls == 0) {
        costliest = more.costliest;
        costliest_time = more.costliest_time;
        rank = more.rank;
        costs = more.costs;
    }
    add_sums(seen, more.seen);
    time += more.time;
    at_stake += more.at_stake;
    rough_stake += more.rough_stake;
    runs += more.runs;
    has_threads |= more.has_threads;
}

void Lane::add(const Lane& more) {
    for (const auto& [key, symptom] : more.symptoms)
        symptoms[key].add(symptom);
    for (const auto& [key, symptom] : more.on_users_files)
        on_users_files[key].add(symptom);
}

Symptom Lane::total(Pattern pattern) const {
    Symptom sum;
    for (auto entry = symptoms.lower_bound({pattern, ""}); entry != symptoms.end() && entry->first.first == pattern;
         ++entry)
        sum.add(entry->second);
    return sum;
}

uint64_t Lane::time_in(bool (*wanted)(Pattern)) const {
    uint64_t sum = 0;
    for (const auto& [key, symptom] : symptoms)
        sum += wanted(key.first) ? symptom.time : 0;
    return sum;
}

uint64_t Lane::own_io_time() const {
    return time_in([](Pattern pattern) { return pattern <= Pattern::plain_metadata; });
}

void join(Symptoms& into, const Symptoms& more, bool follows) {
    std::map<std::pair<bool, int>, size_t> by_rank;
    for (size_t index = 0; follows && index < into.lanes.size(); ++index)
        by_rank[{into.lanes[index].is_mpi, into.lanes[index].rank}] = index;
    for (const Lane& lane : more.lanes) {
        if (const auto earlier = by_rank.extract({lane.is_mpi, lane.rank}))
            into.lanes[earlier.mapped()].add(lane);
        else
            into.lanes.push_back(lane);
    }
    into.mpi_ranks = std::max(into.mpi_ranks, more.mpi_ranks);
    into.of_other_ranks.add(more.of_other_ranks);
    into.shared_files.insert(into.shared_files.end(), more.shared_files.begin(), more.shared_files.end());
    into.languages.insert(more.languages.begin(), more.languages.end());
    into.last_moment += more.last_moment;
}

} // namespace iogauge::analysis
