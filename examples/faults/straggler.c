/* Rank 0 writes eight times as much of a shared file as each other rank. Mended, the parts are equal. */
#include "mpi_fault.h"

static char data[32 * mebibyte];

int main(int argc, char** argv) {
    start_mpi();
    const int fd = create("field.dat");
    const ssize_t eighth = sizeof data / 8;
    ssize_t size = rank == 0 ? 8 * eighth : eighth;
    off_t offset = rank == 0 ? 0 : (7 + rank) * eighth;
    if (is_mended(argc, argv)) {
        size = (7 + ranks) * eighth / ranks;
        offset = rank * size;
    }
    for (int step = 0; step < 20; step++) {
        check(pwrite(fd, data, size, offset) == size, "pwrite");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
