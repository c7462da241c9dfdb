// MPI counters. The structs are stored: append fields, never insert. All zeroes is a valid, empty record.
#pragma once

#include "core/model/file_parts.hpp"

namespace iogauge {

// The groups into which MPICH's logging sorts the MPI functions, and one more for the file calls.
enum class MpiKind : uint8_t { other, pt2pt, coll, rma, init, finalize, io };

// One thread's calls of one function. Bytes belong to the function that started the transfer.
struct MpiCalls {
    uint64_t calls = 0;
    Ticks time = 0;
    ByDirection<uint64_t> bytes{}; // received, sent
};

// How those are stored. The calls that begin while MPI_Pcontrol has paused the MPI view have a record of their own.
struct MpiCallsRecord {
    MpiCalls all;
    uint64_t is_paused = 0;
    MpiCalls before_reset; // what `all` held at the last MPI_Pcontrol(2)

    [[nodiscard]] const MpiCalls& left_out() const { return is_paused != 0 ? all : before_reset; }
};

// One thread's point-to-point sends to one rank of MPI_COMM_WORLD.
struct MpiPeer {
    uint64_t messages = 0;
    uint64_t bytes = 0;
};

struct MpiThread {
    uint64_t current_function = 0; // its index plus 1; 0 outside MPI
    SizeHistogram message_sizes{}; // of point-to-point sends
};

// One for each process that has called MPI.
struct MpiProcess {
    enum Flag : uint64_t {
        initialised = 1 << 0, // `rank` and `size` hold, unless `no_back_end`
        finalised = 1 << 1,
        aborted = 1 << 2,
        no_back_end = 1 << 3, // an unknown MPI: calls and times are counted, but no bytes
        bytes_lost = 1 << 4,  // some request could not be followed
    };
    uint64_t flags = 0;
    int64_t rank = 0;
    int64_t size = 0;
    Interval run; // from the end of Init to the start of Finalize
};

namespace mpiio {
// The ways to read or write a file through MPI. It indexes `MpiTransfers::calls`.
enum Form : uint8_t { independent, collective, split, nonblocking };
} // namespace mpiio

} // namespace iogauge
