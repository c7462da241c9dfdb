/* The first MPI program that anyone runs, whose time is all in starting and ending. */
#include "mpi_pair.h"

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    printf("Hello from rank %d of %d.\n", rank, ranks);
    return MPI_Finalize();
}
