/* Usage: ring ROUNDS [FILE]. Each rank passes messages round a ring, in a communicator whose ranks run backwards.
   With FILE, rank 1 first waits in MPI_Recv until rank 0 has read from it. */
#include <fcntl.h>
#include <iogauge/states.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
    int rank, size, sent[25] = {0}, received[25];
    MPI_Comm backwards;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 2 && rank == 0 && read(open(argv[2], O_RDONLY), sent, 1) >= 0)
        MPI_Send(sent, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (argc > 2 && rank == 1)
        MPI_Recv(received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    MPI_Comm_rank(backwards, &rank);
    for (int round = 0; round < atoi(argv[1]); round++) {
        IOGAUGE_SCOPE("round");
        MPI_Request request;
        MPI_Irecv(received, 25, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, backwards, &request);
        MPI_Send(sent, 25, MPI_INT, (rank + 1) % size, round, backwards);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Bcast(sent, 2, MPI_INT, 0, backwards);
    return MPI_Finalize();
}
