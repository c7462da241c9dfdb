/* Rank 0 gathers and writes every checkpoint. Mended, each rank writes its own part. */
#include "mpi_fault.h"

static char part[16 * mebibyte];

int main(int argc, char** argv) {
    start_mpi();
    const int fd = create("checkpoint.dat");
    const ssize_t whole_size = ranks * sizeof part;
    char* whole = malloc(whole_size);
    for (int step = 0; step < 16; step++) {
        if (is_mended(argc, argv)) {
            check(pwrite(fd, part, sizeof part, rank * sizeof part) == sizeof part, "pwrite");
        } else {
            MPI_Gather(part, sizeof part, MPI_CHAR, whole, sizeof part, MPI_CHAR, 0, MPI_COMM_WORLD);
            if (rank == 0)
                check(pwrite(fd, whole, whole_size, 0) == whole_size, "pwrite");
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(whole);
    return MPI_Finalize();
}
