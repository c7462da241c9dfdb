/* The costly tasks come first, and each rank takes a block of tasks. Mended, the ranks take them in turn. */
#include "mpi_pair.h"

enum { tasks = 16, rounds = 100000 };

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    unsigned long total = 0;
    for (long step = 0; step < size; step++) {
        unsigned long sum = 0;
        for (int task = 0; task < tasks; task++)
            if (rank == (is_mended ? task % ranks : task * ranks / tasks))
                sum += compute(total + task, task < tasks / 2 ? 20 * rounds : rounds);
        MPI_Allreduce(&sum, &total, 1, MPI_UNSIGNED_LONG, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%lu\n", total);
    return MPI_Finalize();
}
