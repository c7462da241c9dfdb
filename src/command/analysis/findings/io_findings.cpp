#include "command/analysis/findings/evidence.hpp"
#include "command/analysis/findings/io_bound.hpp"
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

struct Rule {
    Pattern pattern;
    const char* kind;
    const char* title;
    const char* advice;
    const char* mpi_advice = ""; // added for a job of several MPI ranks
};

constexpr Rule rules[] = {
    {Pattern::small_reads, "small_reads", "Small reads",
     "Read 1 MiB or more at a time, and take the pieces from memory. For a stream, set a larger buffer with setvbuf.",
     " If the ranks share the file, read it with MPI_File_read_all."},
    {Pattern::small_writes, "small_writes", "Small writes",
     "Gather the data in memory and write 1 MiB or more at a time. For a stream, set a larger buffer with setvbuf, and "
     "do not flush after each record.",
     " If the ranks share the file, write it with MPI_File_write_all."},
    {Pattern::random_access, "random_access", "Random access",
     "Sort the accesses by offset and join neighbours into large calls, or keep the file's data in memory.",
     " On a shared file, collective MPI-IO does that across the ranks."},
    {Pattern::strided_access, "strided_access", "Strided access",
     "Move whole blocks and pick or place the pieces in memory, or lay the file out in the order of its use.",
     " On a shared file, give the stride to MPI_File_set_view and use collective calls."},
    {Pattern::rereading, "rereading", "The same bytes are read again",
     "Read the data once and keep it in memory, or do all the work on each part in one pass."},
    {Pattern::frequent_syncs, "frequent_syncs", "Frequent syncs",
     "Sync once for a batch of records, or only where a crash must not lose data. One syncfs covers many files."},
    {Pattern::independent_mpiio, "independent_mpiio", "Independent MPI-IO that could be collective",
     "Describe each rank's pieces with MPI_File_set_view, and move them with one MPI_File_write_all or "
     "MPI_File_read_all. In HDF5, ask for H5FD_MPIO_COLLECTIVE."},
    {Pattern::metadata_storm, "metadata_storm", "Metadata storm",
     "Keep files open while they are in use, remember what stat said, and pack many small files into a few large ones.",
     " Let one rank look and broadcast the answer, or share one file through MPI-IO."},
    {Pattern::imports, "imports", "An interpreter loads its packages",
     "Import only the packages that the run uses, and shorten their search path. On shared storage, put them on a "
     "local disk or into a container image."},
    {Pattern::failed_lookups, "failed_lookups", "Failed lookups",
     "Shorten the search path or put the likeliest folder first, remember what was not found, and do not poll for a "
     "file.",
     " Let one rank search and broadcast the answer."},
    {Pattern::lock_waits, "lock_waits", "Waiting for file locks",
     "Hold each lock for less time, take it once for a batch of records, or give each process a file of its own."},
};

bool has_enough_calls(Pattern pattern, const Amounts& amounts, const Lane& lane, const Symptoms& all) {
    if (pattern == Pattern::rereading || pattern == Pattern::lock_waits)
        return true;
    if (pattern == Pattern::frequent_syncs)
        return amounts.calls >= 20;
    const uint64_t calls = std::max(amounts.calls, lane.is_mpi ? all.of_mpi_ranks[pattern].calls : 0);
    return are_many(calls, amounts.at_stake);
}

class IoRules {
public:
    IoRules(const Job& job, uint64_t run) : job_(job), all_(*job.symptoms), run_(run) {}

    std::vector<Finding> apply() {
        for (const Rule& rule : rules)
            apply(rule);
        if (all_.mpi_ranks > 1 && !find_lone_rank())
            find_straggler();
        if (std::optional<Finding> rest = io_bound(job_, run_, is_raised_))
            findings_.push_back(std::move(*rest));
        return std::move(findings_);
    }

private:
    // Where threads could not be told apart, a lane's times may add up to more than the run.
    [[nodiscard]] uint64_t within_run(uint64_t time, const Lane& lane) const {
        return lane.io_time() > run_ ? scaled(time, ratio(run_, lane.io_time())) : time;
    }

    Finding& raise(Pattern pattern, const Symptom& symptom, const Lane& lane, uint64_t time) {
        is_raised_[pattern] = true;
        Finding& finding = findings_.emplace_back(finding_at(job_, pattern, symptom, lane));
        finding.time = time;
        return finding;
    }

    void apply(const Rule& rule) {
        const Lane* worst = nullptr;
        const Symptom* symptom = nullptr;
        uint64_t most = 0;
        uint64_t ranks_with_it = 0;
        const auto consider = [&](const Lane& lane, const Symptom& own) {
            const uint64_t time = within_run(own.amounts.at_stake, lane);
            if (!is_worth_raising(time, run_) || !has_enough_calls(rule.pattern, own.amounts, lane, all_))
                return;
            ranks_with_it += lane.is_mpi;
            if (time > most) {
                most = time;
                worst = &lane;
                symptom = &own;
            }
        };
        for (const Lane& lane : all_.lanes) {
            if (lane.is_mpi || lane.by_program.empty())
                consider(lane, lane.symptoms[rule.pattern]);
            else
                for (const auto& [program, symptoms] : lane.by_program)
                    consider(lane, symptoms[rule.pattern]);
        }
        if (!worst)
            return;
        Finding& finding = raise(rule.pattern, *symptom, *worst, most);
        finding.kind = rule.kind;
        finding.title = rule.title;
        finding.evidence = evidence_of(rule.pattern, *symptom, *worst);
        if (worst->is_mpi && ranks_with_it > 1)
            finding.evidence += " Other ranks do the same.";
        else if (!worst->is_mpi && symptom->processes > 1)
            finding.evidence += fmt::format(" They come from {} runs of the program, one after another.",
                                            human_count(symptom->processes));
        const bool is_small = rule.pattern == Pattern::small_reads || rule.pattern == Pattern::small_writes;
        if (is_small && symptom->in_file.is_collective)
            finding.advice = larger_collectives;
        else
            finding.advice = std::string(rule.advice) + (worst->is_mpi && all_.mpi_ranks > 1 ? rule.mpi_advice : "");
    }

    // Returns the mean time that the other ranks spent in MPI, or the whole run if that is unknown. This limits what a
    // rank's I/O can cost the job, because I/O that overlaps the others' computing delays nobody.
    [[nodiscard]] uint64_t time_others_waited(int rank) const {
        uint64_t sum = 0;
        for (const MpiRank& other : job_.mpi) {
            if (!other.has(MpiProcess::finalised))
                return run_;
            sum += other.rank == rank ? 0 : other.split.mpi + excess(other.split.io, other.own_io_time());
        }
        return job_.mpi.size() < 2 ? run_ : sum / (job_.mpi.size() - 1);
    }

    [[nodiscard]] uint64_t all_plain_time() const {
        return all_.of_mpi_ranks[Pattern::plain_reads].at_stake + all_.of_mpi_ranks[Pattern::plain_writes].at_stake;
    }

    bool find_lone_rank() {
        return std::ranges::any_of(all_.lanes, [&](const Lane& lane) { return lane.is_mpi && find_lone_rank(lane); });
    }

    bool find_lone_rank(const Lane& lane) {
        constexpr uint64_t least_bytes = 1 << 20;
        Amounts alone;
        uint64_t all_bytes = 0;
        std::optional<Pattern> costliest;
        std::vector<std::string_view> verbs;
        for (const Pattern pattern : {Pattern::plain_reads, Pattern::plain_writes}) {
            const Amounts& own = lane.symptoms[pattern].amounts;
            if (own.bytes < least_bytes || ratio(own.bytes, all_.of_mpi_ranks[pattern].bytes) < 0.95)
                continue;
            costliest = own.at_stake >= alone.at_stake ? pattern : costliest;
            add_sums(alone, own);
            all_bytes += all_.of_mpi_ranks[pattern].bytes;
            verbs.emplace_back(pattern == Pattern::plain_reads ? "read" : "wrote");
        }
        if (!costliest)
            return false;
        const uint64_t spread_out = scaled(alone.at_stake, 1 - ratio(1, all_.mpi_ranks));
        const uint64_t above_mean = excess(lane.plain_time(), all_plain_time() / all_.mpi_ranks);
        const uint64_t time =
            std::min(within_run(std::min(spread_out, above_mean), lane), time_others_waited(lane.rank));
        if (!is_worth_raising(time, run_))
            return false;
        Finding& finding = raise(*costliest, lane.symptoms[*costliest], lane, time);
        finding.kind = one_rank_io;
        finding.title = "One rank does all the I/O";
        finding.evidence = fmt::format("Rank {} {} {} in {}, and the other {} {} in all.", lane.rank,
                                       fmt::join(verbs, " and "), human_bytes(alone.bytes), human_time(alone.spent),
                                       all_.mpi_ranks == 2 ? "rank" : human_count(all_.mpi_ranks - 1) + " ranks",
                                       human_bytes(all_bytes - alone.bytes));
        finding.advice = "Let each rank move its own part, with collective MPI-IO or a library built on it, such as "
                         "parallel HDF5. The gain needs storage that is faster for many clients than for one.";
        return true;
    }

    void find_straggler() {
        const Lane* worst = nullptr;
        uint64_t most = 0;
        for (const Lane& lane : all_.lanes) {
            // A rank is also compared with the others over all files, because ranks that each lag on a different file
            // still finish together.
            const uint64_t others = excess(all_plain_time(), lane.plain_time()) / (all_.mpi_ranks - 1);
            const uint64_t time =
                within_run(std::min(lane.at_stake(Pattern::straggler), excess(lane.plain_time(), others)), lane);
            if (time > most) {
                most = time;
                worst = &lane;
            }
        }
        if (!worst || !is_worth_raising(most = std::min(most, time_others_waited(worst->rank)), run_))
            return;
        Symptom symptom = worst->symptoms[Pattern::straggler];
        const bool reads_most = worst->at_stake(Pattern::plain_reads) > worst->at_stake(Pattern::plain_writes);
        symptom.in_file.direction = reads_most ? reading : writing;
        const Amounts& own = symptom.in_file.amounts;
        Finding& finding = raise(Pattern::straggler, symptom, *worst, most);
        finding.kind = straggler;
        finding.title = "A straggler on a shared file";
        finding.evidence =
            fmt::format("Rank {} took {} for {} of the file. The other ranks took {} for {}, on average.", worst->rank,
                        human_time(own.spent), human_bytes(own.bytes), human_time(own.baseline),
                        human_bytes(symptom.in_file.others_bytes));
        finding.advice = has_more_bytes(own.bytes, symptom.in_file.others_bytes)
                             ? "Give the ranks equal parts of the file, or let collective MPI-IO even them out."
                             : "Its bytes do not explain the delay. Look for a slow node or storage target, and align "
                               "each rank's part to the file's stripes so that ranks do not contend for locks.";
    }

    const Job& job_;
    const Symptoms& all_;
    uint64_t run_;
    std::vector<Finding> findings_;
    ByPattern<bool> is_raised_{};
};

} // namespace

std::vector<Finding> io_findings(const Job& job, uint64_t run) {
    return job.symptoms ? IoRules(job, run).apply() : std::vector<Finding>{};
}

} // namespace iogauge::analysis
