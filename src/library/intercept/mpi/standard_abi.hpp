// The part of MPI 5.0's standard binary interface that a back end uses. The standard fixes these values, so this back
// end can be built where no such MPI is installed.
#pragma once

#include <cstdint>

using MPI_Count = int64_t;
using MPI_Offset = int64_t;
using MPI_Comm = struct MPI_ABI_Comm*;
using MPI_Datatype = struct MPI_ABI_Datatype*;
using MPI_File = struct MPI_ABI_File*;
using MPI_Group = struct MPI_ABI_Group*;
using MPI_Request = struct MPI_ABI_Request*;

// NOLINTBEGIN(readability-identifier-naming): the names are the standard's.
struct MPI_Status {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[5];
};

#define MPI_NO_OP reinterpret_cast<void*>(0x3d)
#define MPI_COMM_NULL reinterpret_cast<MPI_Comm>(0x100)
#define MPI_COMM_WORLD reinterpret_cast<MPI_Comm>(0x101)
#define MPI_COMM_SELF reinterpret_cast<MPI_Comm>(0x102)
#define MPI_MESSAGE_NO_PROC reinterpret_cast<void*>(0x129)
#define MPI_INFO_NULL reinterpret_cast<void*>(0x130)
#define MPI_BYTE reinterpret_cast<MPI_Datatype>(0x247)
#define MPI_IN_PLACE reinterpret_cast<void*>(1)
#define MPI_STATUS_IGNORE static_cast<MPI_Status*>(nullptr)

enum : int {
    MPI_SUCCESS = 0,
    MPI_ERR_UNKNOWN = 14,
    MPI_ERR_IN_STATUS = 19,
    MPI_MODE_SEQUENTIAL = 64,
    MPI_PROC_NULL = -3,
    MPI_ROOT = -4,
    MPI_UNDEFINED = -32766,
    MPI_THREAD_MULTIPLE = 4096,
    MPI_CART = 211,
    MPI_GRAPH = 212,
    MPI_DIST_GRAPH = 213,
};

int PMPI_Initialized(int* flag);
int PMPI_Finalized(int* flag);
int PMPI_Query_thread(int* level);
int PMPI_Error_class(int error, int* error_class);
int PMPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status);
int PMPI_Get_elements_x(const MPI_Status* status, MPI_Datatype type, MPI_Count* count);
int PMPI_Test_cancelled(const MPI_Status* status, int* flag);
int PMPI_Type_size_x(MPI_Datatype type, MPI_Count* size);
int PMPI_Comm_rank(MPI_Comm comm, int* rank);
int PMPI_Comm_size(MPI_Comm comm, int* size);
int PMPI_Comm_test_inter(MPI_Comm comm, int* flag);
int PMPI_Comm_remote_size(MPI_Comm comm, int* size);
int PMPI_Comm_group(MPI_Comm comm, MPI_Group* group);
int PMPI_Comm_remote_group(MPI_Comm comm, MPI_Group* group);
int PMPI_Group_translate_ranks(MPI_Group from, int count, const int* ranks, MPI_Group to, int* translated);
int PMPI_Group_free(MPI_Group* group);
int PMPI_Topo_test(MPI_Comm comm, int* topology);
int PMPI_Cartdim_get(MPI_Comm comm, int* dimensions);
int PMPI_Cart_shift(MPI_Comm comm, int dimension, int distance, int* source, int* destination);
int PMPI_Graph_neighbors_count(MPI_Comm comm, int rank, int* count);
int PMPI_Dist_graph_neighbors_count(MPI_Comm comm, int* sources, int* destinations, int* weighted);
int PMPI_File_get_position(MPI_File file, MPI_Offset* position);
int PMPI_File_get_byte_offset(MPI_File file, MPI_Offset position, MPI_Offset* offset);
// NOLINTEND(readability-identifier-naming)
