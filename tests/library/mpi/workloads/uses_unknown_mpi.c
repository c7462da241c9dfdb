#include "unknown_mpi.h"

#include <stdio.h>

int main(void) {
    long file = 0;
    MPI_Init(NULL, NULL);
    const int succeeded = MPI_Send(NULL, 5, -5, 0, 0, unknown_world);
    const int failed = MPI_Send(NULL, 1, 20, 300, 4000, unknown_world);
    MPI_File_open(1, "data", 20, 300, &file);
    printf("%d %d %ld\n", succeeded, failed, file);
    return MPI_Finalize();
}
