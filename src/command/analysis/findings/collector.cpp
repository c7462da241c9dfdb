#include "command/analysis/findings/collector.hpp"

#include "command/analysis/critical_path.hpp"
#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/origin.hpp"
#include "command/analysis/path_kinds.hpp"
#include "core/base/hash.hpp"

namespace iogauge::analysis {
namespace {

using recording::FileData;

bool is_sum(Pattern pattern) {
    return pattern >= Pattern::all_reads;
}

uint64_t transfer_time(const Totals& totals) {
    uint64_t sum = totals.syncs.time;
    for (const Direction direction : directions)
        sum += totals.direct[direction].whole_time() + totals.buffer[direction].whole_time();
    return sum;
}

uint64_t metadata_time(const Totals& totals) {
    return metadata_of(totals).time;
}

// Threads run concurrently, so only the busiest one's part of their time delays the process.
double busiest_share(std::span<const Totals> threads, uint64_t (*time_of)(const Totals&)) {
    uint64_t busiest = 0;
    uint64_t all = 0;
    for (const Totals& thread : threads) {
        busiest = std::max(busiest, time_of(thread));
        all += time_of(thread);
    }
    return all == 0 ? 1 : ratio(busiest, all);
}

// The kernel reads ahead and holds back writes when calls are consecutive. Most calls are then fast, and the few slow
// ones would be just as slow if all were large.
bool may_be_cached(Pattern pattern) {
    return pattern == Pattern::small_reads || pattern == Pattern::small_writes || pattern == Pattern::rereading;
}

// Whether it kept about one processor busy for its whole life. Faster I/O in another thread would then not shorten it.
bool computes_throughout(const ProcessRow& process) {
    const double processors =
        ratio(excess(process.use.cpu_time.value_or(0), process.use.kernel_time), process.elapsed.value_or(0));
    return processors > 0.8 && processors < 1.1;
}

RankSpread::Extreme posix_cost(const FileCounters& counters, int rank) {
    const auto& [reads, writes] = counters.transfers;
    return {static_cast<uint64_t>(rank), reads.bytes + writes.bytes, reads.time + writes.time};
}

} // namespace

void SymptomCollector::add_claims(Run& run, const FileData& file, uint32_t file_system,
                                  const std::vector<Claim>& claims, Share share) {
    const bool is_own = !is_system_file(file.path);
    const bool is_tools_own = !is_own && is_system_tool(run.program);
    for (const Claim& claim : claims) {
        const Load& load = claim.load;
        if (claim.time + load.fixed_saving == 0)
            continue;
        const bool has_sizes = load.calls != 0;
        const bool keeps_operation = has_sizes || claim.pattern == Pattern::plain_transfers;
        const auto size_class = static_cast<uint8_t>(has_sizes ? 1 + std::bit_width(load.bytes / load.calls) : 0);
        const IoOperation operation = claim.file.is_synchronous ? IoOperation::sync : claim.file.operation;
        Group& group = run.groups[{claim.pattern, keeps_operation ? operation : IoOperation::other, size_class,
                                   has_sizes && is_own, has_sizes ? file_system : 0,
                                   has_sizes ? device_key(file.kind, file.device) : 0,
                                   is_tools_own && claim.pattern != Pattern::imports}];
        const uint64_t whole = std::max(claim.time, load.fixed_saving);
        add_sums(group.load, load);
        group.whole += whole;
        group.counts += scaled(whole, share.of_time);

        Symptom more{.seen = claim.file.seen, .time = scaled(claim.time, share.of_time), .costliest = claim.file};
        more.rank = run.rank;
        more.costliest_time = claim.file.seen.calls == 0 ? 0 : scaled(whole, share.of_time);
        // The difference may be negative. It then wraps around, and back again when the lane adds both parts.
        const auto own_part = [&](uint64_t count) {
            return scaled(count, share.of_bytes) - scaled(count, share.of_bytes_elsewhere);
        };
        if (is_sum(claim.pattern))
            more.seen = {.calls = own_part(more.seen.calls),
                         .bytes = own_part(more.seen.bytes),
                         .time = more.time,
                         .files = run.repeats_calls ? 0 : more.seen.files};
        else if (run.repeats_calls)
            more.seen = {};
        // Most files are not the costliest, and their paths need no copy.
        if (more.costliest_time > group.symptom.costliest_time || group.symptom.costliest.seen.calls == 0)
            more.costliest.path = file.path;
        group.symptom.add(more);
    }
}

void SymptomCollector::note_sharing(const FileData& file, uint64_t ranks, RankSpread::Extreme busiest) {
    const FileCounters& counters = file.counters;
    uint64_t collective_time = 0;
    for (const MpiTransfers& side : counters.mpi.transfers)
        collective_time += side.calls[mpiio::collective] + side.calls[mpiio::split] != 0 ? side.time : 0;
    if (busiest.bytes + collective_time == 0 || file.path == recording::other_files)
        return;
    SharedFile& shared = sharing_[record_id(file.path)];
    if ((shared.ranks += ranks) >= 2 && shared.path.empty())
        shared.path = file.path;
    shared.calls += counters.transfers[reading].calls() + counters.transfers[writing].calls();
    shared.bytes += posix_cost(counters, 0).bytes;
    shared.collective_time += collective_time;
    if (busiest.time > shared.busiest.time) {
        shared.busiest = busiest;
        shared.direction = counters.transfers[reading].time > counters.transfers[writing].time ? reading : writing;
    }
}

void SymptomCollector::begin_program(ProgramFacts facts) {
    facts_ = std::move(facts);
    tied_calls_ = {};
    imported_files_.clear();
    servers_.clear();
    runs_.push_back({facts_.rank, facts_.is_mpi, facts_.process, facts_.program});
}

void SymptomCollector::add_file(const FileData& file, uint32_t file_system, bool is_on_server) {
    symptoms_.last_moment = std::max(symptoms_.last_moment, last_moment_of(file.counters));
    const FileContext context{.view_time = facts_.view_time,
                              .latencies = &facts_.latencies,
                              .may_import = facts_.is_script || !is_system_tool(facts_.program),
                              .is_interpreter = facts_.is_script || is_interpreter(facts_.program)};
    std::vector<Claim> claims = patterns_in(file, context);
    // Many runs of a program may use one file.
    const uint64_t id =
        hash_in(hash_in(record_id(file.path), record_id(facts_.program)), facts_.is_mpi ? facts_.rank + 1 : 0);
    for (Claim& claim : claims)
        if (claim.file.seen.files == 1 && !is_sum(claim.pattern) && claim.pattern != Pattern::plain_transfers &&
            !counted_files_.insert(hash_in(id, static_cast<uint64_t>(claim.pattern))).second)
            claim.file.seen.files = 0;
    if (is_on_server)
        servers_.insert(device_key(file.kind, file.device));
    add_claims(runs_.back(), file, file_system, claims, {});
    add_sums(tied_calls_, calls_on(file));
    if (const char* language = interpreter_of(file.path))
        ++imported_files_[language];
    if (facts_.is_mpi && is_storage(file.path, file.kind))
        note_sharing(file, 1, posix_cost(file.counters, facts_.rank));
}

// A recording of version 1 or 2 ties no failed call to a name, nor calls such as unlink. No recording does so for
// `sync`.
void SymptomCollector::add_untied_calls(Run& run) {
    const Operations all = operations_in(facts_.totals);
    Operations rest = all;
    take_sums(rest, tied_calls_);
    FileData untied;
    untied.has_layers = false;
    uint64_t time = excess(sum_of(all, is_metadata).time, sum_of(tied_calls_, is_metadata).time);
    for (const IoOperation operation : {IoOperation::open, IoOperation::stat}) {
        const uint64_t failures = rest[operation].failures;
        const uint64_t failing = std::min(scaled(all[operation].time, ratio(failures, all[operation].calls)), time);
        untied.calls.push_back({operation, {failures, failures, failing}});
        time -= failing;
    }
    std::vector<Claim> claims = patterns_in(untied, {});
    const uint64_t calls = excess(sum_of(rest, is_metadata).calls, sum_of(rest, is_metadata).failures);
    const OperationSums& syncs = rest[IoOperation::sync];
    claims.push_back(
        {Pattern::plain_metadata, time, {}, {.seen = {.calls = calls, .time = time}, .operation = IoOperation::other}});
    claims.push_back({Pattern::plain_metadata,
                      syncs.time,
                      {},
                      {.seen = {.calls = syncs.calls, .time = syncs.time}, .operation = IoOperation::sync}});
    for (Claim& claim : claims)
        claim.file.seen.files = 0;
    add_claims(run, untied, 0, claims, {});
}

// For each import, an interpreter looks at every folder of its search path.
void SymptomCollector::settle_folder_stats(Run& run) {
    const auto key_of = [](Pattern pattern, bool is_tools_own) {
        return Key{pattern, IoOperation::other, 0, false, 0, 0, is_tools_own};
    };
    const auto imports = run.groups.find(key_of(Pattern::imports, false));
    for (const bool is_tools_own : {false, true}) {
        const auto folders = run.groups.extract(key_of(Pattern::repeated_folder_stats, is_tools_own));
        if (!folders)
            continue;
        const Group& stats = folders.mapped();
        const bool are_imports =
            imports != run.groups.end() && stats.symptom.costliest.seen.calls <= 4 * imports->second.symptom.seen.opens;
        Group& into = are_imports ? imports->second : run.groups[key_of(Pattern::metadata_storm, is_tools_own)];
        into.symptom.add(stats.symptom);
        add_sums(into.load, stats.load);
        into.whole += stats.whole;
        into.counts += stats.counts;
    }
}

void SymptomCollector::scale_to_one_thread(Run& run) const {
    const double of_transfers = busiest_share(facts_.threads, transfer_time);
    const double of_metadata = busiest_share(facts_.threads, metadata_time);
    for (auto& [key, group] : run.groups) {
        const bool is_metadata = plain_kin_of(key.pattern) == Pattern::plain_metadata && !is_sum(key.pattern);
        const double share = is_metadata ? of_metadata : of_transfers;
        group.counts = scaled(group.counts, share);
        group.symptom.time = scaled(group.symptom.time, share);
        group.symptom.has_threads = share < 0.99;
    }
}

void SymptomCollector::end_program() {
    Run& run = runs_.back();
    // A script's name may not tell its language, but the files that its interpreter loads do.
    const auto imported = std::ranges::max_element(imported_files_, {}, [](const auto& entry) { return entry.second; });
    const bool is_interpreted = facts_.is_script && imported != imported_files_.end();
    symptoms_.languages.try_emplace(facts_.program, is_interpreted     ? imported->first
                                                    : facts_.is_script ? ""
                                                                       : name_of(facts_.language));
    add_untied_calls(run);
    settle_folder_stats(run);
    scale_to_one_thread(run);
    note_call_times(run);
    // Java and Go do not keep the program's own work in the main thread.
    const bool has_main_thread = facts_.language != recording::Language::go && !imported_files_.contains("Java");
    run.has_io_thread = has_main_thread && busiest_share(facts_.threads, transfer_time) > 0.8 &&
                        transfer_time(facts_.main_thread) < transfer_time(facts_.totals) / 10;
    symptoms_.last_moment = std::max(symptoms_.last_moment, facts_.end);
}

void SymptomCollector::note_call_times(Run& run) const {
    for (auto& [key, group] : run.groups) {
        const auto latencies = facts_.latencies.find({key.device, key.operation});
        if (!may_be_cached(key.pattern) || group.load.calls == 0 || latencies == facts_.latencies.end())
            continue;
        // The histogram also has other files' calls, so this is at least the median of the group's own. A mean is
        // somewhat higher than a median.
        const uint64_t median = latencies->second.time_exceeded_by(group.load.needed_calls + group.load.calls / 2);
        group.usual_call_time = median + median / 2;

        // The fastest call, such as the read at a file's end, shows the latency if even it went to the storage. So does
        // an open on a server.
        constexpr uint64_t least_round_trip = 50'000;
        for (const IoOperation operation : {key.operation, IoOperation::open}) {
            const auto calls = facts_.latencies.find({key.device, operation});
            if (calls == facts_.latencies.end() || (operation == IoOperation::open && !servers_.contains(key.device)))
                continue;
            if (const uint64_t fastest = calls->second.quantile(0); fastest >= least_round_trip)
                group.round_trip = std::min(group.round_trip.value_or(UINT64_MAX), fastest + fastest / 4);
        }
    }
}

void SymptomCollector::add_record(const FileData& file, const Record& record) {
    const FileCounters& counters = file.counters;
    symptoms_.last_moment = std::max(symptoms_.last_moment, last_moment_of(counters));
    const std::vector<Claim> claims = patterns_in(file, record.context);
    const auto add_for = [&](int rank, bool repeats_calls, Share share) {
        const auto [known, is_new] = runs_of_records_.try_emplace({rank, repeats_calls}, runs_.size());
        if (is_new)
            runs_.push_back({.rank = rank, .is_mpi = record.is_mpi, .repeats_calls = repeats_calls});
        add_claims(runs_[known->second], file, record.file_system, claims, share);
    };
    const uint64_t ranks = record.context.ranks;
    if (record.is_mpi && is_storage(file.path, file.kind))
        note_sharing(file, ranks,
                     ranks > 1 ? record.spreads[IoLayer::posix].slowest : posix_cost(counters, record.rank));
    if (ranks == 1)
        return add_for(std::max(record.rank, 0), false, {});

    // The record names its slowest rank. The others are taken to share the rest evenly.
    const IoLayer layer = main_layer_of(counters);
    const RankSpread::Extreme& slowest = record.spreads[layer].slowest;
    const RankSpread::Extreme all = counters.cost(layer, 0);
    const bool is_known = slowest.time != 0 && slowest.rank < ranks;
    const double even = ratio(1, ranks);
    const Share most{is_known ? std::clamp(ratio(slowest.time, all.time), even, 1.0) : even,
                     is_known && all.bytes != 0 ? std::min(ratio(slowest.bytes, all.bytes), 1.0) : even};
    const auto others = static_cast<double>(ranks - 1);
    const Share usual{(1 - most.of_time) / others, (1 - most.of_bytes) / others};
    add_for(several_ranks, false, usual);
    if (is_known)
        add_for(static_cast<int>(slowest.rank), true, {most.of_time - usual.of_time, most.of_bytes, usual.of_bytes});
}

// The system's files are usually in memory, and would make their file system look faster than it is.
SymptomCollector::Fits SymptomCollector::fit_file_systems() const {
    std::map<std::pair<uint32_t, IoOperation>, std::map<uint8_t, Load>> by_size;
    for (const Run& run : runs_)
        for (const auto& [key, group] : run.groups)
            if (key.is_own && !run.repeats_calls && is_of_transfers(key.pattern) && key.pattern != Pattern::rereading)
                add_sums(by_size[{key.file_system, key.operation}][key.size_class], group.load);
    Fits fits;
    for (const auto& [place, classes] : by_size) {
        std::vector<Load> loads;
        for (const auto& [size_class, load] : classes)
            loads.push_back(load);
        fits[place] = fit_costs(loads);
    }
    return fits;
}

Lane SymptomCollector::priced(const Run& run, const Fits& fits, double share) {
    Lane own;
    for (const auto& [key, group] : run.groups) {
        const Load& load = group.load;
        const auto fit = fits.find({key.file_system, key.operation});
        const Pricing pricing{fit == fits.end() || load.calls == 0 ? std::nullopt : fit->second, group.usual_call_time,
                              group.round_trip, key.operation == IoOperation::sync ? 4 * large_call : large_call};
        const bool is_reread = key.pattern == Pattern::rereading;
        uint64_t merged = is_reread ? load.time : merging_saves(load, pricing);
        if (is_reread && group.usual_call_time)
            merged = std::min(merged, scaled(load.calls, static_cast<double>(*group.usual_call_time)));
        uint64_t saving = merged + load.fixed_saving;
        // Files are small only if their number costs more than a little beside their bytes.
        if (key.pattern == Pattern::many_small_files && saving < group.whole / 3)
            saving = 0;

        const double on_path = share * ratio(group.counts, group.whole);
        Symptom symptom = group.symptom;
        symptom.time = scaled(symptom.time, share);
        symptom.costliest_time = scaled(symptom.costliest_time, share);
        symptom.at_stake = scaled(saving, on_path);
        symptom.rough_stake = pricing.costs || is_reread || saving == 0 ? 0 : scaled(merged, on_path);
        symptom.costs = pricing.costs;
        // The writes between frequent syncs have no evidence of their own, and belong to the syncs' finding.
        const bool has_pattern = saving != 0 || is_sum(key.pattern) || symptom.costliest.seen.calls == 0;
        const std::pair entry{has_pattern ? key.pattern : plain_kin_of(key.pattern), run.program};
        own.symptoms[entry].add(symptom);
        if (!key.is_tools_own && is_system_tool(run.program))
            own.on_users_files[entry].add(symptom);
    }
    for (auto* symptoms : {&own.symptoms, &own.on_users_files})
        for (auto& [key, symptom] : *symptoms)
            symptom.runs = run.repeats_calls ? 0 : 1;
    return own;
}

std::shared_ptr<const Symptoms> SymptomCollector::finish(const Job& job, uint64_t mpi_ranks) {
    const Fits fits = fit_file_systems();
    const std::vector<double> shares = critical_path(job, job.elapsed.value_or(symptoms_.last_moment)).shares;
    std::map<int, Lane> of_ranks;
    Lane of_others;
    symptoms_.of_other_ranks.is_mpi = true;
    for (; !runs_.empty(); runs_.pop_front()) {
        const Run& run = runs_.front();
        const ProcessRow* process =
            run.process && *run.process < shares.size() ? &job.processes[*run.process] : nullptr;
        Lane own = priced(run, fits, process ? shares[*run.process] : 1);
        if (run.has_io_thread && process && computes_throughout(*process)) {
            for (auto& [key, symptom] : own.symptoms)
                symptom.at_stake = 0;
            own.on_users_files.clear();
        }
        // The programs that a rank starts delay that rank.
        const bool is_of_rank = run.is_mpi || std::ranges::binary_search(job.mpi, run.rank, {}, &MpiRank::rank);
        (run.rank == several_ranks ? symptoms_.of_other_ranks : is_of_rank ? of_ranks[run.rank] : of_others).add(own);
    }
    if (of_ranks.empty() && mpi_ranks != 0)
        of_ranks[0];
    for (auto& [rank, lane] : of_ranks) {
        lane.rank = rank;
        lane.is_mpi = true;
        lane.add(symptoms_.of_other_ranks);
        symptoms_.lanes.push_back(std::move(lane));
    }
    symptoms_.lanes.push_back(std::move(of_others));
    symptoms_.mpi_ranks = std::max<uint64_t>(mpi_ranks, of_ranks.size());
    for (auto& [id, file] : sharing_) {
        file.ranks = std::min(file.ranks, symptoms_.mpi_ranks);
        if (file.ranks > 1)
            symptoms_.shared_files.push_back(std::move(file));
    }
    std::ranges::sort(symptoms_.shared_files, {}, &SharedFile::path);
    return std::make_shared<const Symptoms>(std::move(symptoms_));
}

} // namespace iogauge::analysis
