// What the rules share. `run` is the run's length, in nanoseconds.
#pragma once

#include "command/analysis/critical_path.hpp"
#include "command/analysis/findings/evidence.hpp"

#include <set>

namespace iogauge::analysis {

// What a finding must cost.
struct Threshold {
    uint64_t time;
    uint64_t parts_of_run;

    [[nodiscard]] bool is_met(uint64_t cost, uint64_t run) const { return cost >= time && cost >= run / parts_of_run; }
};
// For waste. A brief scheduling delay stays below it.
inline constexpr Threshold worth_a_change{20'000'000, 100};
// For time that may not be avoidable.
inline constexpr Threshold large_part{200'000'000, 10};

// The time that findings have explained, and that later rules must leave alone.
struct Explained {
    std::set<std::pair<Pattern, std::string>> patterns; // with their programs, in every lane
    std::map<const Lane*, uint64_t> transfer_time;
    uint64_t collective_time = 0; // in every lane
    // On a rank whose storage is slow, the share of the transfers' time that its peers need too.
    std::map<const Lane*, double> usual_share;
};

struct Inquiry {
    const Job& job;
    const Symptoms& symptoms;
    const CriticalPath& path;
    uint64_t run;
    std::vector<Finding> findings = {};
    Explained explained = {};

    // Where threads could not be told apart, a lane's times may add up to more than the run.
    [[nodiscard]] uint64_t within_run(uint64_t time, const Lane& lane) const;
    [[nodiscard]] const SharedFile* shared_file(std::string_view path) const;
    // Adds a finding about a rank's transfers on the symptom's costliest file. It has a rough saving, and no texts yet.
    Finding& raise(const Lane& lane, const Symptom& symptom, uint64_t time);
};

// A rank that comes early to a collective call waits in it. The rank that spent least there waited least, so its time
// is the nearest to that of the I/O itself. Ranks that took part in few of the calls are left out.
uint64_t least_over_ranks(const Symptoms& symptoms, const std::function<uint64_t(const Lane&)>& time_of);

// These are applied in this order.
void find_slow_ranks(Inquiry& inquiry);
void find_patterns(Inquiry& inquiry);
void find_dataset_patterns(Inquiry& inquiry);
void find_uneven_ranks(Inquiry& inquiry);
void find_narrow_files(Inquiry& inquiry);
void find_page_faults(Inquiry& inquiry);
void find_io_bound(Inquiry& inquiry);

// How much of the time in the calls on a dataset lies on the critical path.
uint64_t time_on_path(const Job& job, const CriticalPath& path, const DatasetRow& row);

// `busiest` is the rank on the critical path.
std::vector<Finding> mpi_findings(const Job& job, uint64_t run, const MpiRank& busiest);

// `explained` is the part of the rank's time that other findings have.
std::optional<Finding> mpi_bound(const Job& job, const MpiRank& rank, uint64_t explained, uint64_t run);
// A rank's time in MPI between its start and its end, without the file calls.
uint64_t communication_time(const MpiRank& rank);

} // namespace iogauge::analysis
