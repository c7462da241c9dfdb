#include <mpi.h>

int main(int argc, char** argv) {
    char data[100] = {0};
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int count = 0; count < 5; ++count) {
        if (rank == 0)
            MPI_Send(data, 100, MPI_CHAR, 1, 0, MPI_COMM_WORLD); // site: send
        else
            MPI_Recv(data, 100, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // site: receive
    }
    return MPI_Finalize();
}
