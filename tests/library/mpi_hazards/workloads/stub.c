// A serial stand-in for MPI, as solvers ship, with answers that no real one gives.
int MPI_Init(void) {
    return 0;
}

int MPI_Comm_size(int comm, int* size) {
    *size = comm;
    return 0;
}

int MPI_Initialized(int* flag) {
    *flag = 7;
    return 0;
}

int MPI_Barrier(void) {
    return 0;
}
