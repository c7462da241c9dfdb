// The same calls as language.c, after a failed send whose error handler throws.
#include <array>
#include <mpi.h>
#include <stdexcept>

static void throw_error(MPI_Comm*, int*, ...) {
    throw std::runtime_error("no such rank");
}

int main(int argc, char** argv) {
    int rank = 0;
    std::array<int, 10> out{};
    std::array<int, 20> in{};
    std::array<MPI_Request, 2> requests{};
    MPI_Init(&argc, &argv);

    MPI_Errhandler handler{};
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        return MPI_Ssend(out.data(), 1, MPI_INT, 7, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error&) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }

    if (rank == 0)
        MPI_Send(out.data(), 10, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(in.data(), 20, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in.data(), 20, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out.data(), 3, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    out[0] = out[1] = rank + 1;
    MPI_Allreduce(MPI_IN_PLACE, out.data(), 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in.data(), 4, MPI_INT, MPI_COMM_WORLD);
    MPI_Finalize();
    return out[0] == 3 && out[1] == 3 ? 0 : 1;
}
