/* The ranks take turns at a long step, so the totals are even, yet every step ends with a reduction that waits for
   one of them. Mended, one reduction at the end covers all steps. Needs --level log. */
#include "mpi_fault.h"

int main(int argc, char** argv) {
    start_mpi();
    double* energies = calloc(ranks, sizeof(double));
    for (int step = 0; step < ranks; step++) {
        work(step == rank ? 350 : 50);
        if (!is_mended(argc, argv))
            MPI_Allreduce(MPI_IN_PLACE, &energies[step], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (is_mended(argc, argv))
        MPI_Allreduce(MPI_IN_PLACE, energies, ranks, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    free(energies);
    return MPI_Finalize();
}
