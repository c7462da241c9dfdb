// Built for each MPI and for the stub.
#include <stdio.h>

#ifdef WITH_STUB
enum { MPI_COMM_WORLD = 42 };
int MPI_Init(int* argc, char*** argv);
int MPI_Initialized(int* flag);
int MPI_Comm_size(int comm, int* size);
int MPI_Barrier(int comm);
#else
#include <mpi.h>
#endif

void load(void) {}

void work(void) {
    int running = 0;
    int size = 0;
    MPI_Initialized(&running);
    if (!running)
        MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d/%d ", running, size);
}

#ifndef WITH_STUB
// Needs no MPI_Init, and differs between MPIs.
void describe(void) {
    int version = 0;
    int subversion = 0;
    MPI_Get_version(&version, &subversion);
    printf("%s ", version == MPI_VERSION && subversion == MPI_SUBVERSION ? "own" : "foreign");
}

void finish(void) {
    printf("%d", MPI_Finalize());
}
#endif
