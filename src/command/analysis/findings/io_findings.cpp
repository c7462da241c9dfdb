// The findings for patterns that one process has by itself.
#include "command/analysis/findings/advice.hpp"
#include "command/analysis/findings/rules.hpp"

namespace iogauge::analysis {
namespace {

struct Rule {
    Pattern pattern;
    const char* kind;
    const char* title;
    uint64_t least_calls = few_calls;
    Threshold threshold = worth_a_change;
};

constexpr Rule rules[] = {
    {Pattern::small_reads, "small_reads", "Small reads"},
    {Pattern::small_writes, "small_writes", "Small writes"},
    {Pattern::random_access, "random_access", "Random access"},
    {Pattern::strided_access, "strided_access", "Strided access"},
    {Pattern::rereading, "rereading", "The same bytes are read again", 2},
    {Pattern::empty_reads, "empty_reads", "Reads that return nothing"},
    {Pattern::frequent_syncs, "frequent_syncs", "Frequent syncs"},
    {Pattern::independent_mpiio, "independent_mpiio", "Independent MPI-IO that could be collective"},
    {Pattern::small_collectives, "small_collectives", "Small collective calls"},
    {Pattern::repeated_views, "repeated_views", "The file view is set again and again"},
    {Pattern::many_small_files, "many_small_files", "Many small files"},
    {Pattern::metadata_storm, "metadata_storm", "Metadata storm"},
    {Pattern::tree_walk, "tree_walk", "A walk through many files and folders"},
    {Pattern::imports, "imports", "An interpreter loads its packages", few_calls, large_part},
    {Pattern::failed_lookups, "failed_lookups", "Failed lookups"},
    {Pattern::slow_removal, "slow_removal", "Removal of many files"},
    {Pattern::lock_waits, "lock_waits", "Waiting for file locks", 1},
    {Pattern::blocked_calls, "blocked_calls", "A few calls block for long", 1, large_part},
};

// To go through many files is what tools such as cp, find and rm are for. Their users can change only the files or the
// storage, which is worth it only for much time.
bool is_a_tools_job(const Sighting& sighting, uint64_t time, uint64_t run) {
    const Pattern pattern = sighting.pattern;
    const bool is_of_many_files =
        pattern == Pattern::many_small_files || pattern == Pattern::tree_walk || pattern == Pattern::slow_removal;
    if (!is_system_tool(sighting.program) || !is_of_many_files)
        return false;
    constexpr uint64_t local_lookup = 20'000;
    const Seen& seen = sighting.symptom.seen;
    return !large_part.is_met(time, run) || (pattern == Pattern::tree_walk && seen.time / local_lookup < seen.calls);
}

uint64_t time_at_stake(const Inquiry& inquiry, const Lane& lane, Pattern pattern, const Symptom& symptom) {
    const auto slow = inquiry.explained.usual_share.find(&lane);
    const bool is_slow = slow != inquiry.explained.usual_share.end() && is_of_transfers(pattern);
    return inquiry.within_run(scaled(symptom.at_stake, is_slow ? slow->second : 1), lane);
}

// A compiler or linker must read its own libraries, so a system tool's calls on the system's files count only if they
// help to fill a large part of the run. Returns null if no other calls are left.
const Symptom* part_to_judge(const Inquiry& inquiry, const Lane& lane,
                             const Lane::ByPatternAndProgram::value_type& entry) {
    const auto& [key, whole] = entry;
    if (!is_system_tool(key.second) || large_part.is_met(time_at_stake(inquiry, lane, key.first, whole), inquiry.run))
        return &whole;
    const auto part = lane.on_users_files.find(key);
    return part == lane.on_users_files.end() ? nullptr : &part->second;
}

// One program's pattern, on the lane that it costs most.
struct Worst {
    Sighting sighting;
    uint64_t time = 0;
    uint64_t ranks = 0; // on which it is worth a change
};

std::map<std::string, Worst> worst_by_program(const Inquiry& inquiry, const Rule& rule) {
    std::map<std::string, Worst> by_program;
    for (const Lane& lane : inquiry.symptoms.lanes) {
        for (auto entry = lane.symptoms.lower_bound({rule.pattern, ""});
             entry != lane.symptoms.end() && entry->first.first == rule.pattern; ++entry) {
            const Symptom* symptom = part_to_judge(inquiry, lane, *entry);
            if (!symptom)
                continue;
            const std::string& program = entry->first.second;
            Worst& worst = by_program[program];
            const uint64_t time = time_at_stake(inquiry, lane, rule.pattern, *symptom);
            worst.ranks += lane.is_mpi && rule.threshold.is_met(time, inquiry.run);
            if (time > worst.time) {
                worst.time = time;
                worst.sighting = {&lane, rule.pattern, program, *symptom};
                // A Darshan log does not tell threads apart.
                worst.sighting.symptom.has_threads |= symptom->time > inquiry.run;
            }
        }
    }
    return by_program;
}

void apply(Inquiry& inquiry, const Rule& rule) {
    for (auto& [program, worst] : worst_by_program(inquiry, rule)) {
        const Sighting& sighting = worst.sighting;
        const Symptom& symptom = sighting.symptom;
        if (is_of_collectives(rule.pattern))
            worst.time = std::min(worst.time, least_over_ranks(inquiry.symptoms, [&](const Lane& lane) {
                                      return lane.total(rule.pattern).at_stake;
                                  }));
        const uint64_t count = rule.pattern == Pattern::many_small_files ? symptom.seen.files : symptom.seen.calls;
        // A few dozen calls are often a program's one search or one log, which is worth a change only if it is slow.
        const bool is_one_off = rule.least_calls == few_calls && count < 100 && worst.time < large_part.time;
        if (!rule.threshold.is_met(worst.time, inquiry.run) || count < rule.least_calls || is_one_off ||
            is_a_tools_job(sighting, worst.time, inquiry.run))
            continue;

        inquiry.explained.patterns.emplace(rule.pattern, program);
        const SharedFile* shared = inquiry.shared_file(symptom.costliest.path);
        if (shared && symptom.costliest.is_beneath_mpiio)
            inquiry.explained.collective_time +=
                std::min(explained_by(worst.time), shared->collective_time / shared->ranks);
        Finding& finding = inquiry.findings.emplace_back(finding_at(inquiry.job, sighting));
        finding.kind = rule.kind;
        finding.title = rule.title;
        finding.time = worst.time;
        finding.claim = rule.pattern == Pattern::blocked_calls       ? Finding::Claim::spent
                        : symptom.rough_stake > symptom.at_stake / 2 ? Finding::Claim::rough_saving
                                                                     : Finding::Claim::saving;
        finding.evidence = evidence_of(sighting);
        const bool is_parallel = sighting.lane->is_mpi && inquiry.symptoms.mpi_ranks > 1;
        if (is_parallel && symptom.costliest.ranks == 1)
            finding.evidence += worst.ranks > 1 ? " These are one rank's figures, and other ranks do the same."
                                                : " These are one rank's figures.";
        const Origin origin = origin_of(inquiry.job, program, finding.path, site_of(inquiry.job, sighting));
        finding.advice = advice_for(rule.pattern, symptom, origin, is_parallel, shared != nullptr);
    }
}

} // namespace

void find_patterns(Inquiry& inquiry) {
    for (const Rule& rule : rules)
        apply(inquiry, rule);
}

} // namespace iogauge::analysis
