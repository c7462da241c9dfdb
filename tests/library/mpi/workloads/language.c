// The same calls as language.cpp, language.F90 and language.py.
#include <mpi.h>

int main(int argc, char** argv) {
    int rank = 0;
    int out[10] = {0};
    int in[20];
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        MPI_Send(out, 10, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(in, 20, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 20, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 3, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    out[0] = out[1] = rank + 1;
    MPI_Allreduce(MPI_IN_PLACE, out, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 4, MPI_INT, MPI_COMM_WORLD);
    MPI_Finalize();
    return out[0] == 3 && out[1] == 3 ? 0 : 1;
}
