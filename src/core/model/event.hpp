// The events of events/*.tsv: each is a formula over a thread's totals or over merged file counters.
#pragma once

#include "core/model/file_counters.hpp"
#include "core/model/totals.hpp"

namespace iogauge {

// `posix`, `stdio` and `mpiio` are the counters of Darshan's three records. `field` is every other field of a layer.
enum class Family : uint8_t { appio, totals, posix, stdio, mpiio, field, mpi };

// What starting or resetting an event set does to the value.
enum class Behaviour : uint8_t {
    sum,   // starts again from 0
    mean,  // a sum divided by a weight; both start again
    level, // a sum that never falls below 0
    state, // is left alone, because it describes the run so far
};

// The four time units are held in ticks until they are shown.
enum class Unit : uint8_t { calls, bytes, descriptors, number, bytes_squared, usec, nsec, timestamp, nsec_squared };

// What must be switched on or worked out for an event, beyond counting calls.
enum Needs : uint16_t {
    needs_clock = 1,
    needs_probe = 2,
    needs_files = 4,
    needs_rankings = 8,
    needs_mpi = 16,
    needs_stdio_hooks = 32,
    needs_file_totals = 64,
    needs_rings = 128,
    needs_mappings = 256,
    needs_faults = 512,
};

// Where an event's value comes from when it is limited to some files.
enum class PathUse : uint8_t {
    refused,     // it does not concern files
    layers,      // the files' counters, which every recording has
    file_totals, // also the totals that a process keeps for each file on request; see library/runtime/file_totals.hpp
};

// Which field of which MPI functions an event sums.
struct MpiMeasure {
    enum Field : uint8_t { calls, time, bytes_sent, bytes_received };
    enum Scope : uint8_t { all, of_kind, of_function };
    Field field;
    Scope scope;
    uint16_t which;

    // 0 for a function that the event does not cover.
    [[nodiscard]] uint64_t of(uint32_t function, const MpiCalls& counters) const;
};

struct MpiFunction {
    char name[40];
    MpiKind kind;
};
// A function's place here is its number. A recording's schema says which names its own numbers stand for.
std::span<const MpiFunction> mpi_functions();

// An event has one of these functions, except that a mean also has a weight and an MPI event has none.
struct Formula {
    uint64_t (*of_totals)(const Totals&);
    uint64_t (*weight)(const Totals&);
    uint64_t (*of_files)(const FileCounters&, const FileRankings&);
    double (*variance)(const FileRankings&); // it can exceed 64 bits
};

// It holds no pointer, because the loader would have to relocate each one at the start of every measured program.
struct Event {
    char name[56];
    Family family;
    Behaviour behaviour;
    Unit unit;
    uint16_t needs;
    char description[112];
    MpiMeasure mpi;
    IoLayer layer;  // of an event that `needs_files`
    bool is_listed; // among a file's counters in reports
    PathUse path_use;

    [[nodiscard]] Formula formula() const;
};

// appio's 45 come first, in appio's order; Darshan's follow in the order of its logs.
std::span<const Event> all_events();
std::span<const Event> events_of(Family family);
// The layer that one of Darshan's three records describes.
IoLayer layer_of(Family family);

// Names are matched without regard to case, as PAPI does.
const Event* find_event(std::string_view name);

// As PAPI reports it.
const char* unit_name(Unit unit);

} // namespace iogauge
