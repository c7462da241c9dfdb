// Has no MPI, but uses whatever it finds of one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int MPI_Init(int* argc, char*** argv) __attribute__((weak));
int MPI_Initialized(int* flag) __attribute__((weak));

int main(void) {
    int running = 0;
    int size = 1;
    if (MPI_Init && (!MPI_Initialized || (MPI_Initialized(&running) == 0 && !running)))
        running = MPI_Init(NULL, NULL) == 0;
    int (*comm_size)(long, int*) = dlsym(RTLD_DEFAULT, "PMPI_Comm_size");
    if (comm_size) {
        size = 0;
        comm_size(0, &size);
    }
    printf("running %d, size %d\n", running, size);
}
