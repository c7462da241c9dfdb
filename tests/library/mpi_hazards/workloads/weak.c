// Says which functions its weak references have found.
#include <stdio.h>

int MPI_Init(int* argc, char*** argv) __attribute__((weak));
int PMPI_Barrier(long comm) __attribute__((weak));
double MPI_Wtime(void) __attribute__((weak));
int MPI_Isendrecv(void) __attribute__((weak));

static int (*volatile in_data)(int*, char***) = MPI_Init;

void list_found(void) {
    printf("%d %d %d %d\n", in_data != NULL, PMPI_Barrier != NULL, MPI_Wtime != NULL, MPI_Isendrecv != NULL);
}
