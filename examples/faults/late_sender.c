/* Rank 0 has a value ready, but does other work before it sends it. Mended, it sends first. Needs --level log. */
#include "mpi_fault.h"

int main(int argc, char** argv) {
    start_mpi();
    double value = 1;
    if (rank == 0 && is_mended(argc, argv)) {
        MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        work(500);
    } else if (rank == 0) {
        work(500);
        MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    } else {
        work(200);
        if (rank == 1)
            MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        work(300);
    }
    return MPI_Finalize();
}
