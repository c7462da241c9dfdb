/* Rank 0 has five times the work of each other rank. Mended, the same work is spread evenly. */
#include "mpi_fault.h"

int main(int argc, char** argv) {
    start_mpi();
    for (int step = 0; step < 2; step++) {
        if (is_mended(argc, argv))
            work(50 * (4 + ranks) / ranks);
        else
            work(rank == 0 ? 250 : 50);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
