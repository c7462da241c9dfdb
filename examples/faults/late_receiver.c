/* A large send blocks until rank 1 receives it. Mended, rank 0 works meanwhile. Needs --level log. */
#include "mpi_fault.h"

static char block[mebibyte];

int main(int argc, char** argv) {
    start_mpi();
    if (rank == 0 && is_mended(argc, argv)) {
        MPI_Request request;
        MPI_Isend(block, sizeof block, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
        work(500);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 0) {
        MPI_Send(block, sizeof block, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        work(500);
    } else {
        work(300);
        if (rank == 1)
            MPI_Recv(block, sizeof block, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        work(200);
    }
    return MPI_Finalize();
}
