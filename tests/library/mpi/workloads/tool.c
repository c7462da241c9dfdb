// Another tool, which wraps functions in both of the usual ways and says when it is called.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int PMPI_Finalize(void) __attribute__((weak));

static int go_on(const char* name, int* argc, char*** argv) {
    printf("tool saw %s\n", name);
    int (*next)(int*, char***) = dlsym(RTLD_NEXT, name);
    return next ? next(argc, argv) : 1;
}

int MPI_Init(int* argc, char*** argv) {
    return go_on("MPI_Init", argc, argv);
}

int PMPI_Init(int* argc, char*** argv) {
    return go_on("PMPI_Init", argc, argv);
}

int MPI_Finalize(void) {
    puts("tool saw MPI_Finalize");
    return PMPI_Finalize();
}
