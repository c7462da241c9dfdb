/* Rank 1 comes late to a send, a receive or a barrier. Each rank prints when it left MPI_Init and when it arrived. */
#include "../../../examples/faults/mpi_fault.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
    check(argc == 2, "usage");
    start_mpi();
    const double start = now();
    if (rank == 1)
        work(600);
    const double arrival = now();
    int value = 0;
    if (strcmp(argv[1], "barrier") == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    else if ((strcmp(argv[1], "send") == 0) == (rank == 1))
        MPI_Ssend(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("%d %f %f\n", rank, start, arrival);
    return MPI_Finalize();
}
