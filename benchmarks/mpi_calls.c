/* Times MPI_Send to MPI_PROC_NULL against the MPI library's own entry point, and prints what calls.c prints. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 200, ROUNDS = 1500 };
typedef int send_function(const void*, int, MPI_Datatype, int, int, MPI_Comm);

static double ns_per_call(send_function* send) {
    const double payload = 0;
    const double start = MPI_Wtime();
    for (int i = 0; i < BATCH; i++)
        send(&payload, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return (MPI_Wtime() - start) * 1e9 / BATCH;
}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int argc, char** argv) {
    static double bare[ROUNDS], added[ROUNDS];
    MPI_Init(&argc, &argv);
    send_function* own = (send_function*)dlsym(dlopen("libmpi.so.40", RTLD_NOW), "PMPI_Send");
    for (int round = 0; round < ROUNDS; round++) {
        bare[round] = ns_per_call(own);
        added[round] = ns_per_call(MPI_Send) - bare[round];
    }
    qsort(bare, ROUNDS, sizeof *bare, ascending);
    qsort(added, ROUNDS, sizeof *added, ascending);
    printf("%f %f %d -1\n", bare[ROUNDS / 2], added[ROUNDS / 2], ROUNDS * BATCH);
    return MPI_Finalize();
}
