// An MPI program for two ranks that knows nothing of MPE. Each message has its own tag, and as many ints.
#include <mpi.h>
#include <pthread.h>

static int rank, other;
static int out[64], in[4][64];

static void with_requests(void) {
    MPI_Request requests[4];
    int index = 0;
    int flag = 0;
    int indices[2];
    MPI_Irecv(in[0], 64, MPI_INT, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in[1], 64, MPI_INT, MPI_PROC_NULL, 3, MPI_COMM_WORLD, &requests[1]);
    MPI_Irecv(in[2], 64, MPI_INT, other, 63, MPI_COMM_WORLD, &requests[2]);
    MPI_Cancel(&requests[2]);
    MPI_Isend(out, 3, MPI_INT, other, 3, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);

    MPI_Send_init(out, 4, MPI_INT, other, 4, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(in[0], 64, MPI_INT, other, 4, MPI_COMM_WORLD, &requests[1]);
    MPI_Startall(2, requests);
    while (index != MPI_UNDEFINED)
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    MPI_Startall(2, requests);
    for (index = 0; index != MPI_UNDEFINED;)
        MPI_Waitsome(2, requests, &index, indices, MPI_STATUSES_IGNORE);
    MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void one_way(MPI_Comm comm, int peer, int tag) {
    if (rank == 0)
        MPI_Ssend(out, tag, MPI_INT, peer, tag, comm);
    else
        MPI_Recv(in[0], 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
}

static void on_communicators(void) {
    MPI_Comm reversed, copy, alone, inter;
    MPI_Message message;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    one_way(reversed, 0, 5);
    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &alone);
    MPI_Intercomm_create(alone, 0, MPI_COMM_WORLD, other, 0, &inter);
    one_way(inter, 0, 6);
    MPI_Comm_dup(reversed, &copy);
    if (rank == 0) {
        MPI_Send(out, 7, MPI_INT, 0, 7, copy);
    } else {
        MPI_Mprobe(MPI_ANY_SOURCE, 7, copy, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in[0], 64, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&inter);
    MPI_Comm_free(&copy);
}

static void* in_a_thread(void* unused) {
    one_way(MPI_COMM_WORLD, 1, 8);
    return unused;
}

int main(int count, char** arguments) {
    int provided = 0;
    pthread_t thread;
    MPI_File file;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    one_way(MPI_COMM_WORLD, 1, 1);
    MPI_Sendrecv(out, 2, MPI_INT, other, 2, in[0], 64, MPI_INT, other, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    with_requests();
    on_communicators();
    pthread_create(&thread, NULL, in_a_thread, NULL);
    pthread_join(thread, NULL);
    MPI_Alltoall(out, 3, MPI_INT, in[0], 3, MPI_INT, MPI_COMM_WORLD);
    MPI_Exscan(out, in[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 4 * rank, out, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Pcontrol(0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1);
    return MPI_Finalize();
}
