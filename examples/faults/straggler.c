/* Rank 0 writes eight times as much of a shared file as each other rank. Mended, the parts are equal. */
#include "mpi_fault.h"

static char block[mebibyte];

int main(int argc, char** argv) {
    start_mpi();
    const int fd = create("field.dat");
    off_t blocks = rank == 0 ? 32 : 4;
    off_t first = rank == 0 ? 0 : 28 + 4 * rank;
    if (is_mended(argc, argv)) {
        blocks = (28 + 4 * ranks) / ranks;
        first = rank * blocks;
    }
    for (int step = 0; step < 20; step++) {
        for (off_t index = first; index < first + blocks; index++)
            check(pwrite(fd, block, sizeof block, index * sizeof block) == sizeof block, "pwrite");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
