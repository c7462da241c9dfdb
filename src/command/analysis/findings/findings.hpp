// What is worth changing in a job, and how much time is at stake.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// The texts may contain paths and names from the measured program, which need not be printable or valid UTF-8.
struct Finding {
    enum class Claim : uint8_t {
        saving,
        rough_saving, // It rests on default costs, or on a guess at how the storage scales.
        spent,        // The time is what the calls took, and no saving is known.
    };

    std::string kind; // a fixed name for scripts, such as "small_writes"
    std::string title;
    uint64_t time = 0; // at stake on the slowest rank, in nanoseconds
    double share = 0;  // of the run
    Claim claim = Claim::saving;
    std::optional<int> rank;
    std::string program; // empty if unknown
    bool is_of_mpi_rank = true;
    std::string path;    // the costliest file; empty if it concerns none
    uint64_t files = 0;  // how many of that rank's files have the pattern
    std::string dataset; // the costliest; empty if it concerns none
    std::optional<SourceLine> site;
    std::string evidence;
    std::string advice;
};

enum class Health : uint8_t { healthy, ailing, unknown };

struct Verdict {
    std::vector<Finding> findings; // most time first
    std::string judgement;         // how many findings there are, that the run is healthy, or why that cannot be judged
    Health health = Health::unknown;
    std::string measured = {}; // where the time went; empty if that is unknown

    [[nodiscard]] std::string headline() const { return measured.empty() ? judgement : measured + " " + judgement; }
};

// Returns `options`, extended to load the parts of a job that `judge` needs.
LoadOptions for_findings(LoadOptions options);
Verdict judge(const Job& job);

} // namespace iogauge::analysis
