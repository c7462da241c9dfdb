// Gathers a job's symptoms while its files' counters are read. Files with like calls are summed at once, and priced at
// the end, when all calls on each file system are known. Times are in nanoseconds.
#pragma once

#include "command/analysis/findings/symptoms.hpp"
#include "command/analysis/job.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

namespace iogauge::analysis {

// What a recording knows of one program's run, beyond its files.
struct ProgramFacts {
    int rank = 0;
    bool is_mpi = false;
    size_t process = 0; // its row in the job
    std::string program = {};
    bool is_script = false;
    recording::Language language = {};
    Totals totals = {};
    std::vector<Totals> threads = {};
    Totals main_thread = {};
    LatenciesByDevice latencies = {};
    uint64_t view_time = 0; // see FileContext
    uint64_t end = 0;
};

class SymptomCollector {
public:
    // A recording's programs come one after another. `file_system` is any number that tells them apart.
    void begin_program(ProgramFacts facts);
    void add_file(const recording::FileData& file, uint32_t file_system, bool is_on_server = false);
    void end_program();

    // A Darshan log's records come in any order, and one with `several_ranks` sums all the ranks in `context`.
    struct Record {
        int rank = 0;
        bool is_mpi = false;
        uint32_t file_system = 0;
        FileContext context = {};
        ByLayer<RankSpread> spreads = {};
    };
    void add_record(const recording::FileData& file, const Record& record);

    // The job's processes must be complete.
    std::shared_ptr<const Symptoms> finish(const Job& job, uint64_t mpi_ranks);

private:
    struct Key {
        Pattern pattern;
        IoOperation operation;
        uint8_t size_class; // Mean sizes differ by less than a factor of two within it.
        bool is_own;        // The files are the job's, and not the system's.
        uint32_t file_system;
        DeviceKey device;
        bool is_tools_own = false; // A system tool made the calls, on the system's files.

        auto operator<=>(const Key&) const = default; // NOLINT(modernize-use-nullptr): it misreads the comparison
    };
    struct Group {
        Symptom symptom;
        Load load;
        uint64_t whole = 0;  // the time that `load` was taken from
        uint64_t counts = 0; // the part of `whole` that counts for the lane
        std::optional<uint64_t> usual_call_time = {};
        std::optional<uint64_t> round_trip = {};
    };
    struct Run {
        int rank = 0;
        bool is_mpi = false;
        std::optional<size_t> process = {};
        std::string program = {};
        std::map<Key, Group> groups = {};
        bool repeats_calls = false; // Its calls are also in another run, and it only adds to their time.
        bool has_io_thread = false; // One thread makes most of its calls, and that is not the main one.
    };
    // How much of a record counts for a lane.
    struct Share {
        double of_time = 1;
        double of_bytes = 1;
        double of_bytes_elsewhere = 0; // Another run gives the lane this part of the bytes.
    };
    using Fits = std::map<std::pair<uint32_t, IoOperation>, std::optional<Costs>>;

    static void add_claims(Run& run, const recording::FileData& file, uint32_t file_system,
                           const std::vector<Claim>& claims, Share share);
    void note_sharing(const recording::FileData& file, uint64_t ranks, RankSpread::Extreme busiest);
    void add_untied_calls(Run& run);
    void settle_folder_stats(Run& run);
    void scale_to_one_thread(Run& run) const;
    [[nodiscard]] Fits fit_file_systems() const;
    void note_call_times(Run& run) const;
    static Lane priced(const Run& run, const Fits& fits, double share);

    Symptoms symptoms_;
    std::deque<Run> runs_;
    std::map<std::pair<int, bool>, size_t> runs_of_records_; // by rank and `repeats_calls`
    std::unordered_map<uint64_t, SharedFile> sharing_;       // by record id
    std::unordered_set<uint64_t> counted_files_;             // hashes of a file with its pattern, program and lane
    ProgramFacts facts_;
    std::set<DeviceKey> servers_;                         // of the current program
    std::map<std::string_view, uint64_t> imported_files_; // of the current program, by language
    Operations tied_calls_;                               // of the current program, on any file
};

} // namespace iogauge::analysis
