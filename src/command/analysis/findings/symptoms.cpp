#include "command/analysis/findings/symptoms.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/path_kinds.hpp"

namespace iogauge::analysis {
namespace {

using recording::FileData;

constexpr std::array transfer_patterns{Pattern::small_reads,       Pattern::small_writes, Pattern::random_access,
                                       Pattern::strided_access,    Pattern::rereading,    Pattern::frequent_syncs,
                                       Pattern::independent_mpiio, Pattern::plain_reads,  Pattern::plain_writes};
constexpr std::array metadata_patterns{Pattern::metadata_storm, Pattern::imports, Pattern::stalled_lookups,
                                       Pattern::failed_lookups, Pattern::lock_waits};

void add(Symptom& into, const Amounts& amounts, int rank, std::string_view path, const FilePattern& in_file,
         std::string_view program = {}) {
    if (amounts.at_stake == 0)
        return;
    if (into.amounts.at_stake == 0 || in_file.amounts.at_stake > into.in_file.amounts.at_stake) {
        into.rank = rank;
        into.program = program;
        into.path = path;
        into.in_file = in_file;
    }
    add_sums(into.amounts, amounts);
}

void add(Lane& into, std::string_view path, const ByPattern<FilePattern>& found) {
    for (size_t index = 0; index < found.size(); ++index)
        add(into.symptoms.at(index), found.at(index).amounts, into.rank, path, found.at(index));
}

void add(ByPattern<Symptom>& into, const ByPattern<Symptom>& from, int rank) {
    for (size_t index = 0; index < from.size(); ++index) {
        const Symptom& symptom = from.at(index);
        add(into.at(index), symptom.amounts, rank, symptom.path, symptom.in_file, symptom.program);
        into.at(index).processes += std::max<uint64_t>(symptom.processes, symptom.amounts.at_stake != 0);
    }
}

void add(Lane& into, const Lane& from, int rank) {
    add(into.symptoms, from.symptoms, rank);
    for (const auto& [program, symptoms] : from.by_program)
        add(into.by_program[program], symptoms, rank);
    into.has_threads |= from.has_threads;
    into.unjudged_time += from.unjudged_time;
}

uint64_t time_in(const Lane& lane, std::span<const Pattern> patterns) {
    uint64_t sum = 0;
    for (const Pattern pattern : patterns)
        sum += lane.at_stake(pattern);
    return sum;
}

// Threads run concurrently, so the time at stake is scaled down to the time that the busiest thread spent.
void limit_to_one_thread(Lane& lane, std::span<const Pattern> patterns, std::span<const Totals> threads,
                         uint64_t (*time_of)(const Totals&)) {
    uint64_t busiest = 0;
    uint64_t all = 0;
    for (const Totals& thread : threads) {
        busiest = std::max(busiest, time_of(thread));
        all += time_of(thread);
    }
    const uint64_t sum = time_in(lane, patterns);
    if (sum <= busiest || ratio(all, busiest) < 1.01)
        return;
    lane.has_threads = true;
    for (const Pattern pattern : patterns) {
        uint64_t& at_stake = lane.symptoms[pattern].amounts.at_stake;
        at_stake = scaled(at_stake, ratio(busiest, sum));
    }
}

uint64_t transfer_time(const Totals& totals) {
    uint64_t sum = totals.syncs.time;
    for (const Direction direction : directions)
        sum += totals.direct[direction].whole_time() + totals.buffer[direction].whole_time();
    return sum;
}

uint64_t metadata_time(const Totals& totals) {
    return totals.opens.time + totals.closes.time + totals.stats.time + totals.other_metadata.time;
}

// Metadata is counted from the totals, because they include calls that belong to no file's counters: failed calls, and
// calls on directories and names.
void count_metadata(Lane& lane, const ProgramFacts& facts, uint64_t waiting, const Symptom& own_lookups) {
    const Totals& totals = facts.totals;
    Tally lookups = totals.opens;
    add_sums(lookups, totals.stats);
    lookups.time = excess(lookups.time, waiting);
    Tally other = totals.other_metadata;
    take_sums(other, totals.locks);
    Symptom& locks = lane.symptoms[Pattern::lock_waits];
    locks.amounts.at_stake = locks.amounts.spent = totals.locks.time;
    locks.amounts.calls = totals.locks.calls;
    // In an older recording the other calls include waits for locks, which are not a metadata storm. Their time is
    // therefore capped at a multiple of the mean time of an open or stat.
    constexpr double dearest_other = 10; // times the mean open or stat
    const uint64_t cap = scaled(other.calls, dearest_other * ratio(lookups.time, lookups.calls));
    const uint64_t left_out = facts.has_operations ? 0 : excess(other.time, cap);
    other.time -= left_out;
    lane.unjudged_time = are_many(other.calls, left_out) ? left_out : 0;

    Amounts& storm = lane.symptoms[Pattern::metadata_storm].amounts;
    uint64_t failing = 0;
    for (const Tally* tally : {&totals.opens, &totals.stats})
        failing += scaled(tally->time, ratio(tally->errors, tally->calls));

    Amounts& imports = lane.symptoms[Pattern::imports].amounts;
    Amounts apart = lane.symptoms[Pattern::stalled_lookups].amounts;
    // An interpreter also looks at each folder of its search path, and its packages load the system's files. Those
    // calls count as imports if the program's calls on files are mostly on the interpreter's.
    if (imports.calls > storm.calls && imports.baseline > 4 * own_lookups.amounts.baseline) {
        lane.symptoms[Pattern::metadata_storm] = own_lookups;
        imports.at_stake = imports.spent =
            excess(lookups.time + totals.closes.time, failing + storm.at_stake + apart.at_stake);
        imports.calls = excess(lookups.successes(), storm.calls + apart.calls);
        imports.baseline = excess(totals.opens.successes(), storm.baseline + apart.baseline);
    }
    add_sums(apart, imports);
    const uint64_t whole = excess(lookups.time + other.time + totals.closes.time, apart.at_stake);
    failing = std::min(failing + scaled(other.time, ratio(other.errors, other.calls)), excess(whole, storm.at_stake));

    storm.at_stake = storm.spent = std::max(storm.at_stake, whole - failing);
    // Most other metadata calls are ones like readdir, which rarely reach the kernel. They are added to the number of
    // calls only if they are slow and take most of the time.
    constexpr uint64_t dear_ns = 5000;
    const bool others_are_dear = other.time > 4 * lookups.time && other.time >= other.calls * dear_ns;
    storm.calls = excess(lookups.successes(), apart.calls) + (others_are_dear ? other.successes() : 0);
    storm.spent += others_are_dear ? scaled(left_out, ratio(other.successes(), other.calls)) : 0;
    storm.baseline = excess(totals.opens.successes(), apart.baseline);
    Symptom& failed = lane.symptoms[Pattern::failed_lookups];
    failed.amounts = {
        .at_stake = failing, .spent = failing, .calls = lookups.errors + other.errors, .baseline = totals.opens.errors};
    failed.in_file.amounts = failed.amounts;
}

RankSpread::Extreme plain_cost(int rank, const ByPattern<FilePattern>& found) {
    const Amounts& reads = found[Pattern::plain_reads].amounts;
    const Amounts& writes = found[Pattern::plain_writes].amounts;
    return {static_cast<uint64_t>(rank), reads.bytes + writes.bytes, reads.at_stake + writes.at_stake};
}

ByPattern<FilePattern> part_of(ByPattern<FilePattern> found, double of_time, double of_bytes) {
    for (FilePattern& pattern : found) {
        Amounts& amounts = pattern.amounts;
        for (uint64_t* time : {&amounts.at_stake, &amounts.spent})
            *time = scaled(*time, of_time);
        for (uint64_t* count : {&amounts.calls, &amounts.reads, &amounts.bytes, &amounts.baseline})
            *count = scaled(*count, of_bytes);
    }
    return found;
}

} // namespace

uint64_t Lane::plain_time() const {
    return at_stake(Pattern::plain_reads) + at_stake(Pattern::plain_writes);
}

uint64_t Lane::io_time() const {
    return time_in(*this, transfer_patterns) + time_in(*this, metadata_patterns);
}

void join(Symptoms& into, const Symptoms& more, bool follows) {
    std::map<int, size_t> by_rank;
    for (size_t index = 0; follows && index < into.lanes.size(); ++index)
        by_rank[into.lanes[index].rank] = index;
    for (const Lane& lane : more.lanes) {
        if (const auto earlier = by_rank.extract(lane.rank))
            add(into.lanes[earlier.mapped()], lane, lane.rank);
        else
            into.lanes.push_back(lane);
    }
    into.mpi_ranks = std::max(into.mpi_ranks, more.mpi_ranks);
    add_sums(into.of_mpi_ranks, more.of_mpi_ranks);
    into.last_moment += more.last_moment;
}

Lane& SymptomCollector::pending_lane(int rank, bool is_mpi) {
    Lane& lane = pending_[rank].lane;
    lane.rank = rank;
    lane.is_mpi = is_mpi;
    return lane;
}

void SymptomCollector::add_file(int rank, bool is_mpi, const FileData& file) {
    symptoms_.last_moment = std::max(symptoms_.last_moment, last_moment_of(file.counters));
    Lane& lane = pending_lane(rank, is_mpi);
    if (!is_storage(file.path, file.kind)) {
        if (file.counters.open_seek_stat.opens + file.counters.stream.opens != 0)
            pending_[rank].waiting += file.counters.open_seek_stat.meta_time + file.counters.stream.meta_time;
        return;
    }
    ByPattern<FilePattern> found = patterns_in(file, 1);
    for (const auto& [operation, sums] : file.calls)
        if (operation == IoOperation::lock)
            found[Pattern::lock_waits].amounts = {.at_stake = sums.time, .files = 1};
    add(lane, file.path, found);
    if (const FilePattern& lookups = found[Pattern::metadata_storm]; !is_system_file(file.path))
        add(pending_[rank].own_lookups, lookups.amounts, rank, file.path, lookups);

    const RankSpread::Extreme cost = plain_cost(rank, found);
    if (!is_mpi || cost.bytes == 0 || file.path == recording::other_files)
        return;
    Sharing& sharing = sharing_[record_id(file.path)];
    if ((sharing.ranks == 0 || sharing.all.rank != cost.rank) && ++sharing.ranks == 2)
        sharing.path = file.path;
    sharing.all = {cost.rank, sharing.all.bytes + cost.bytes, sharing.all.time + cost.time};
    if (cost.time > sharing.slowest.time)
        sharing.slowest = cost;
}

void SymptomCollector::add_shared_file(const FileData& file, uint64_t ranks, const RankSpread::Extreme& slowest) {
    const FileCounters& counters = file.counters;
    if (ranks < 2)
        return add_file(0, false, file);
    symptoms_.last_moment = std::max(symptoms_.last_moment, last_moment_of(counters));
    if (!is_storage(file.path, file.kind))
        return;
    const ByPattern<FilePattern> found = patterns_in(file, ranks);
    const RankSpread::Extreme all = counters.cost(main_layer_of(counters), 0);
    const bool is_known = slowest.time != 0 && slowest.rank < ranks;
    const double even = ratio(1, ranks);
    const double of_time = is_known ? std::clamp(ratio(slowest.time, all.time), even, 1.0) : even;
    const double of_bytes = is_known && all.bytes != 0 ? std::min(ratio(slowest.bytes, all.bytes), 1.0) : even;
    const auto others = static_cast<double>(ranks - 1);
    const double others_time = (1 - of_time) / others;
    const double others_bytes = (1 - of_bytes) / others;
    add(every_rank_, file.path, part_of(found, others_time, others_bytes));
    if (!is_known)
        return;

    const auto rank = static_cast<int>(slowest.rank);
    ByPattern<FilePattern> more = part_of(found, of_time - others_time, of_bytes - others_bytes);
    for (size_t index = 0; index < more.size(); ++index) // so that the file is counted once
        more.at(index).amounts.files = scaled(found.at(index).amounts.at_stake, others_time) == 0;
    add(pending_lane(rank, true), file.path, more);
    const RankSpread::Extreme plain = plain_cost(rank, found);
    sharing_[record_id(file.path)] = {std::string(file.path),
                                      ranks,
                                      plain,
                                      {slowest.rank, scaled(plain.bytes, of_bytes), scaled(plain.time, of_time)}};
}

Lane& SymptomCollector::lane_for(int rank, bool is_mpi, Interval life) {
    std::vector<Lane>& lanes = symptoms_.lanes;
    if (std::exchange(last_rank_, rank) != rank) {
        if (last_end_ != 0 && !lanes[last_lane_].is_mpi)
            free_lanes_.emplace(last_end_, last_lane_);
        auto free = free_lanes_.upper_bound(life.start);
        if (is_mpi || free == free_lanes_.begin()) {
            last_lane_ = lanes.size();
            lanes.emplace_back();
        } else {
            last_lane_ = (--free)->second;
            free_lanes_.erase(free);
        }
    }
    last_end_ = life.end;
    Lane& lane = lanes[last_lane_];
    lane.rank = rank;
    lane.is_mpi |= is_mpi;
    return lane;
}

void SymptomCollector::end_program(int rank, bool is_mpi, const ProgramFacts& facts) {
    Lane& program = pending_lane(rank, is_mpi);
    count_metadata(program, facts, pending_[rank].waiting, pending_[rank].own_lookups);
    limit_to_one_thread(program, transfer_patterns, facts.threads, transfer_time);
    limit_to_one_thread(program, metadata_patterns, facts.threads, metadata_time);
    for (Symptom& symptom : program.symptoms)
        symptom.program = facts.program;
    if (!is_mpi)
        program.by_program[facts.program] = program.symptoms;
    add(lane_for(rank, is_mpi, facts.life), program, rank);
    pending_.erase(rank);
    symptoms_.last_moment = std::max(symptoms_.last_moment, facts.life.end);
}

void SymptomCollector::note_straggler(const Sharing& file, Lane& lane) {
    const uint64_t others = excess(file.all.time, file.slowest.time) / (file.ranks - 1);
    const uint64_t others_bytes = excess(file.all.bytes, file.slowest.bytes) / (file.ranks - 1);
    const bool has_more = has_more_bytes(file.slowest.bytes, others_bytes);
    // Times are noisy, so a rank must take twice as long as the others. A smaller difference counts only if the rank
    // also moved more bytes.
    if (ratio(others, file.slowest.time) > (has_more ? 0.8 : 0.5))
        return;
    // A rank that is slow could be as fast as the others, but extra bytes would still have to be moved by some rank.
    const Amounts amounts{.at_stake = excess(file.slowest.time, has_more ? file.all.time / file.ranks : others),
                          .spent = file.slowest.time,
                          .bytes = file.slowest.bytes,
                          .files = 1,
                          .baseline = others};
    add(lane.symptoms[Pattern::straggler], amounts, lane.rank, file.path,
        {.amounts = amounts, .others_bytes = others_bytes});
}

std::shared_ptr<const Symptoms> SymptomCollector::finish(uint64_t mpi_ranks) {
    std::vector<Lane>& lanes = symptoms_.lanes;
    for (auto& [rank, pending] : pending_)
        lanes.push_back(std::move(pending.lane));
    if (lanes.empty())
        lanes.push_back({.is_mpi = mpi_ranks != 0});
    symptoms_.mpi_ranks = std::max<uint64_t>(mpi_ranks, std::ranges::count(lanes, true, &Lane::is_mpi));
    for (size_t index = 0; index < every_rank_.symptoms.size(); ++index) {
        Amounts& sum = symptoms_.of_mpi_ranks.at(index) = every_rank_.symptoms.at(index).amounts;
        for (uint64_t& word : words_of(sum))
            word *= symptoms_.mpi_ranks;
        for (const Lane& lane : lanes)
            if (lane.is_mpi)
                add_sums(sum, lane.symptoms.at(index).amounts);
    }

    std::map<uint64_t, Lane*> by_rank;
    for (Lane& lane : lanes) {
        add(lane, every_rank_, lane.rank);
        by_rank[lane.rank] = &lane;
    }
    for (const auto& [id, file] : sharing_)
        if (const auto lane = by_rank.find(file.slowest.rank); file.ranks > 1 && lane != by_rank.end())
            note_straggler(file, *lane->second);
    return std::make_shared<const Symptoms>(std::move(symptoms_));
}

} // namespace iogauge::analysis
