// The interface between the MPI wrappers and a back end, which knows one MPI's binary interface. The wrappers never
// include mpi.h, and a back end includes no other header of iogauge.
#pragma once

#include <cstddef>
#include <cstdint>

namespace iogauge::intercept::mpi {

// Holds any argument of an MPI function. If the argument is narrower than a word, the upper bits are undefined.
using Word = uintptr_t;

// A communicator, datatype, request and so on, without undefined bits.
enum class Handle : Word {};

inline constexpr size_t status_words = 4; // enough for every back end

struct CommunicatorShape {
    int rank;
    int size;
    int peers; // the size of the remote group, if there is one
    bool is_inter;
};

struct Neighbours {
    int sources;
    int destinations;
    uint64_t absent; // a bit for each one that is MPI_PROC_NULL, at the edge of a Cartesian grid
};

// No function here communicates.
struct BackEnd {
    size_t handle_size;
    size_t status_size;
    size_t source_offset; // in a status
    size_t tag_offset;
    int proc_null;
    int root;
    int mode_sequential;
    Word in_place;
    Word status_ignore;
    Handle world;
    Handle self;
    Handle comm_null;
    Handle no_op;
    Handle info_null;
    Handle message_no_proc;

    bool (*is_running)();
    bool (*is_thread_multiple)();
    uint64_t (*type_size)(Handle type);
    CommunicatorShape (*shape)(Handle comm);
    Neighbours (*neighbours)(Handle comm);
    // Negative for a process outside MPI_COMM_WORLD.
    int (*world_rank)(Handle comm, int peer);
    // The same for `count` members of one group, from its rank `first` on.
    void (*world_ranks)(Handle comm, bool remote, int first, int count, int* ranks);
    uint64_t (*bytes_in)(const void* status);
    bool (*was_cancelled)(const void* status);
    // Whether the error is MPI_ERR_IN_STATUS, which means that each status holds the result of its own request.
    bool (*is_error_in_status)(int error);
    bool (*shows_success)(const void* status);
    bool (*is_complete)(Handle request, void* status);
    // In units of the file's view; negative if unknown.
    int64_t (*file_position)(Word file);
    // Where a position lies in the file; negative if unknown. The view must not be empty.
    int64_t (*byte_offset)(Word file, int64_t position);
};

// A back end's one export. `find` gives the address of a function or variable of `library`, its MPI. Null if the
// library lacks a function.
using OpenBackEnd = const BackEnd*(void* library, void* (*find)(void* library, const char* name));
inline constexpr const char* open_back_end_name = "iogauge_open_back_end_4";

} // namespace iogauge::intercept::mpi
