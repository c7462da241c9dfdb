// Compiled once for each MPI.
#include "library/intercept/mpi/back_end.hpp"

#include <algorithm>
#include <type_traits>

#ifdef IOGAUGE_STANDARD_ABI
#include "library/intercept/mpi/standard_abi.hpp"
#else
#include <mpi.h>
#endif

namespace iogauge::intercept::mpi {
namespace {

static_assert(sizeof(MPI_Status) <= status_words * sizeof(uint64_t));
static_assert(sizeof(MPI_File) == sizeof(Word));

// clang-format off
#define IOGAUGE_QUERIES(X) \
    X(Initialized) X(Finalized) X(Query_thread) X(Error_class) X(Request_get_status) X(Type_size_x) \
    X(Get_elements_x) X(Test_cancelled) \
    X(Comm_rank) X(Comm_size) X(Comm_test_inter) X(Comm_remote_size) \
    X(Comm_group) X(Comm_remote_group) X(Group_translate_ranks) X(Group_free) \
    X(Topo_test) X(Cartdim_get) X(Cart_shift) X(Graph_neighbors_count) X(Dist_graph_neighbors_count)
// An MPI can be built without these.
#define IOGAUGE_FILE_QUERIES(X) X(File_get_position) X(File_get_byte_offset)
// clang-format on

// These point directly at the MPI library's definitions, so that neither iogauge's wrappers nor another tool sees the
// calls.
struct {
#define IOGAUGE_DECLARE(name) decltype(&PMPI_##name) name;
    IOGAUGE_QUERIES(IOGAUGE_DECLARE)
    IOGAUGE_FILE_QUERIES(IOGAUGE_DECLARE)
} real;

BackEnd back_end;

template <class T>
T native(Handle handle) {
    if constexpr (std::is_pointer_v<T>)
        return reinterpret_cast<T>(handle);
    else
        return static_cast<T>(handle);
}

template <class T>
Handle opaque(T handle) {
    if constexpr (std::is_pointer_v<T>)
        return Handle{reinterpret_cast<Word>(handle)};
    else
        return Handle{static_cast<uint32_t>(handle)};
}

bool is_running() {
    int initialised = 0;
    int finalised = 0;
    real.Initialized(&initialised);
    real.Finalized(&finalised);
    return initialised && !finalised;
}

bool is_thread_multiple() {
    int level = MPI_THREAD_MULTIPLE;
    real.Query_thread(&level);
    return level == MPI_THREAD_MULTIPLE;
}

uint64_t type_size(Handle type) {
    MPI_Count size = 0;
    real.Type_size_x(native<MPI_Datatype>(type), &size);
    return size > 0 ? static_cast<uint64_t>(size) : 0;
}

bool is_inter(MPI_Comm comm) {
    int inter = 0;
    real.Comm_test_inter(comm, &inter);
    return inter != 0;
}

CommunicatorShape shape(Handle handle) {
    const auto comm = native<MPI_Comm>(handle);
    CommunicatorShape shape{.rank = 0, .size = 0, .peers = 0, .is_inter = is_inter(comm)};
    real.Comm_rank(comm, &shape.rank);
    real.Comm_size(comm, &shape.size);
    (shape.is_inter ? real.Comm_remote_size : real.Comm_size)(comm, &shape.peers);
    return shape;
}

Neighbours grid_neighbours(MPI_Comm comm) {
    constexpr int most_marked = 32;
    int dimensions = 0;
    real.Cartdim_get(comm, &dimensions);
    uint64_t absent = 0;
    for (int dimension = 0; dimension < dimensions && dimension < most_marked; ++dimension) {
        int below = 0;
        int above = 0;
        real.Cart_shift(comm, dimension, 1, &below, &above);
        absent |= (uint64_t{below == MPI_PROC_NULL} | uint64_t{above == MPI_PROC_NULL} << 1) << (2 * dimension);
    }
    return {2 * dimensions, 2 * dimensions, absent};
}

Neighbours neighbours(Handle handle) {
    const auto comm = native<MPI_Comm>(handle);
    int topology = MPI_UNDEFINED;
    real.Topo_test(comm, &topology);
    Neighbours found{};
    if (topology == MPI_CART) {
        found = grid_neighbours(comm);
    } else if (topology == MPI_GRAPH) {
        real.Graph_neighbors_count(comm, shape(handle).rank, &found.sources);
        found.destinations = found.sources;
    } else if (topology == MPI_DIST_GRAPH) {
        int weighted = 0;
        real.Dist_graph_neighbors_count(comm, &found.sources, &found.destinations, &weighted);
    }
    return found;
}

void world_ranks(Handle handle, bool remote, int first, int count, int* ranks) {
    std::fill_n(ranks, count, -1);
    if (!is_running()) // a program that uses only MPI 4's sessions has no MPI_COMM_WORLD
        return;
    MPI_Group members{};
    MPI_Group world{};
    (remote ? real.Comm_remote_group : real.Comm_group)(native<MPI_Comm>(handle), &members);
    real.Comm_group(native<MPI_Comm>(back_end.world), &world);
    for (int index = 0; index < count; ++index) {
        const int member = first + index;
        int rank = MPI_UNDEFINED;
        real.Group_translate_ranks(members, 1, &member, world, &rank);
        ranks[index] = rank == MPI_UNDEFINED ? -1 : rank;
    }
    real.Group_free(&members);
    real.Group_free(&world);
}

int world_rank(Handle comm, int peer) {
    int rank = -1;
    world_ranks(comm, is_inter(native<MPI_Comm>(comm)), peer, 1, &rank);
    return rank;
}

// MPI_Get_elements_x is slow, so it is called only where the status's fields are no part of the binary interface.
#if defined(IOGAUGE_STANDARD_ABI)
uint64_t bytes_in(const void* status) {
    MPI_Count bytes = 0;
    real.Get_elements_x(static_cast<const MPI_Status*>(status), MPI_BYTE, &bytes);
    return bytes > 0 ? static_cast<uint64_t>(bytes) : 0;
}

bool was_cancelled(const void* status) {
    int cancelled = 0;
    real.Test_cancelled(static_cast<const MPI_Status*>(status), &cancelled);
    return cancelled != 0;
}
#elif defined(OPEN_MPI)
uint64_t bytes_in(const void* status) {
    return static_cast<const MPI_Status*>(status)->_ucount;
}

bool was_cancelled(const void* status) {
    return static_cast<const MPI_Status*>(status)->_cancelled != 0;
}
#else
uint64_t bytes_in(const void* status) {
    const auto& fields = *static_cast<const MPI_Status*>(status);
    const uint64_t high = static_cast<uint32_t>(fields.count_hi_and_cancelled) >> 1;
    return high << 32 | static_cast<uint32_t>(fields.count_lo);
}

bool was_cancelled(const void* status) {
    return (static_cast<const MPI_Status*>(status)->count_hi_and_cancelled & 1) != 0;
}
#endif

bool is_error_in_status(int error) {
    int error_class = MPI_ERR_UNKNOWN;
    real.Error_class(error, &error_class);
    return error_class == MPI_ERR_IN_STATUS;
}

bool shows_success(const void* status) {
    return static_cast<const MPI_Status*>(status)->MPI_ERROR == MPI_SUCCESS;
}

bool is_complete(Handle request, void* status) {
    int complete = 0;
    const int error =
        real.Request_get_status(native<MPI_Request>(request), &complete, static_cast<MPI_Status*>(status));
    return error == MPI_SUCCESS && complete;
}

int64_t file_position(Word file) {
    MPI_Offset position = 0;
    const bool known =
        real.File_get_position && real.File_get_position(reinterpret_cast<MPI_File>(file), &position) == MPI_SUCCESS;
    return known ? position : -1;
}

int64_t byte_offset(Word file, int64_t position) {
    MPI_Offset offset = 0;
    const bool known = real.File_get_byte_offset &&
                       real.File_get_byte_offset(reinterpret_cast<MPI_File>(file), position, &offset) == MPI_SUCCESS;
    return known ? offset : -1;
}

} // namespace

extern "C" __attribute__((visibility("default"))) const BackEnd*
iogauge_open_back_end_4(void* library, void* (*find)(void*, const char*)) {
#define IOGAUGE_FIND(name) real.name = reinterpret_cast<decltype(real.name)>(find(library, "PMPI_" #name));
#define IOGAUGE_REQUIRE(name)                                                                                          \
    if (!real.name)                                                                                                    \
        return nullptr;
    IOGAUGE_QUERIES(IOGAUGE_FIND)
    IOGAUGE_FILE_QUERIES(IOGAUGE_FIND)
    IOGAUGE_QUERIES(IOGAUGE_REQUIRE)

#ifdef OPEN_MPI
    // Its handles are addresses. Looking them up keeps the back end from depending on one name of the library.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(find(library, #global))
#endif
    back_end = {
        .handle_size = sizeof(MPI_Comm[1]),
        .status_size = sizeof(MPI_Status),
        .source_offset = offsetof(MPI_Status, MPI_SOURCE),
        .tag_offset = offsetof(MPI_Status, MPI_TAG),
        .proc_null = MPI_PROC_NULL,
        .root = MPI_ROOT,
        .mode_sequential = MPI_MODE_SEQUENTIAL,
        .in_place = reinterpret_cast<Word>(MPI_IN_PLACE),
        .status_ignore = reinterpret_cast<Word>(MPI_STATUS_IGNORE),
        .world = opaque(MPI_COMM_WORLD),
        .self = opaque(MPI_COMM_SELF),
        .comm_null = opaque(MPI_COMM_NULL),
        .no_op = opaque(MPI_NO_OP),
        .info_null = opaque(MPI_INFO_NULL),
        .message_no_proc = opaque(MPI_MESSAGE_NO_PROC),
        .is_running = is_running,
        .is_thread_multiple = is_thread_multiple,
        .type_size = type_size,
        .shape = shape,
        .neighbours = neighbours,
        .world_rank = world_rank,
        .world_ranks = world_ranks,
        .bytes_in = bytes_in,
        .was_cancelled = was_cancelled,
        .is_error_in_status = is_error_in_status,
        .shows_success = shows_success,
        .is_complete = is_complete,
        .file_position = file_position,
        .byte_offset = byte_offset,
    };
    return &back_end;
}

} // namespace iogauge::intercept::mpi
