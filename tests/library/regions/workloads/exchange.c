/* For two ranks. */
#include <iogauge/states.h>
#include <mpi.h>
#include <stddef.h>

static void combine(void* in, void* out, int* count, MPI_Datatype* type) {
    IOGAUGE_SCOPE("inside MPI");
    (void)in, (void)out, (void)count, (void)type;
}

int main(void) {
    char data[300] = {0};
    int rank = 0;
    MPI_Op operation;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    IOGAUGE_ENTER("exchange");
    if (rank == 0)
        MPI_Send(data, 300, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(data, 300, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    IOGAUGE_EXIT("exchange");
    MPI_Op_create(combine, 1, &operation);
    MPI_Reduce_local(data, data + 1, 1, MPI_BYTE, operation);
    IOGAUGE_ENTER("left open");
    return MPI_Finalize();
}
