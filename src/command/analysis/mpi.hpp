// A job's MPI calls, by rank and over ranks. Times are in nanoseconds.
#pragma once

#include "command/load/reader.hpp"
#include "core/model/event.hpp"

namespace iogauge::analysis {

struct Job;

// An index into `mpi_functions()`.
std::optional<uint32_t> mpi_function_named(std::string_view name);

// The process's life. MPI and I/O are those of completed calls, summed over its threads.
struct TimeSplit {
    std::optional<uint64_t> elapsed; // unknown if the process's end is
    uint64_t mpi = 0;                // but for the file calls
    uint64_t io = 0;                 // MPI's file calls, and the program's own I/O
};

struct MpiRank {
    int rank = 0;
    bool running = false;
    bool lacks_calls = false; // only its messages were logged
    recording::MpiData data;
    TimeSplit split;
    size_t processes = 1;     // that initialised MPI as this rank
    bool overlapping = false; // some of those ran at the same time
    Ticks last_run_end = 0;

    [[nodiscard]] bool has(MpiProcess::Flag flag) const { return (data.process.flags & flag) != 0; }
    [[nodiscard]] std::optional<uint64_t> mpi_time() const {
        return lacks_calls ? std::nullopt : std::optional(split.mpi);
    }
    // MPI_Pcontrol has kept calls out of the MPI view. `data.calls`, and so all times here, still include them.
    [[nodiscard]] bool leaves_calls_out() const { return !data.left_out.empty(); }
    // What MPI and I/O leave. Unknown if time in MPI is missing, or may have passed while another thread computed.
    [[nodiscard]] std::optional<uint64_t> compute_time() const;
    // Outside MPI, from the end of Init to the start of Finalize. Unknown unless that was timed, in one thread.
    [[nodiscard]] std::optional<uint64_t> useful_time() const;
    // Of `split.io`, what was spent outside MPI's file calls.
    [[nodiscard]] uint64_t own_io_time() const;
    // The processes of one rank count together.
    void add(const MpiRank& other);
};

// `lifetime` is 0 if unknown.
MpiRank make_mpi_rank(int rank, recording::MpiData data, const Totals& totals, const Timebase& timebase,
                      uint64_t lifetime);

struct OverRanks {
    uint64_t sum = 0;
    uint64_t least = 0; // a rank that never called the function counts as 0
    uint64_t most = 0;
    double mean = 0;
};

struct MpiFunctionRow {
    const MpiFunction* function = nullptr;
    OverRanks calls;
    OverRanks time;
    ByDirection<OverRanks> bytes;
};

enum class Phases : uint8_t { whole_run, chosen_by_pcontrol };

// Costliest first.
std::vector<MpiFunctionRow> functions_over_ranks(std::span<const MpiRank> ranks, Phases phases);
// How many calls MPI_Pcontrol has kept out of the MPI view.
uint64_t calls_left_out(std::span<const MpiRank> ranks);
SizeHistogram message_sizes_of(std::span<const MpiRank> ranks);

// POP's, from the end of Init to the start of Finalize. Useful time is a rank's time outside MPI.
struct Efficiencies {
    double load_balance = 0;
    double communication = 0;
    double parallel = 0;
};
// Unknown unless every rank was timed up to Finalize, and called MPI from one thread at a time.
std::optional<Efficiencies> efficiencies_of(const Job& job);

} // namespace iogauge::analysis
