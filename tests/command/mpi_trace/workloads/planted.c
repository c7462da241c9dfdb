// Messages that could be mistaken for each other differ in size, so a wrong arrow has two sizes.
#include "../../../library/mpi/workloads/scenario.h"

#include <time.h>
#include <unistd.h>

static void out_of_order(void) {
    MPI_Request requests[3];
    MPI_Message message;
    if (rank == 0) {
        for (int count = 1; count <= 8; count++)
            MPI_Send(out, count, MPI_INT, 1, 5, WORLD);
        return;
    }
    MPI_Irecv(in, 10, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Irecv(in + 10, 10, MPI_INT, 0, 5, WORLD, &requests[1]);
    MPI_Recv(in + 20, 10, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Recv(in, 10, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 10, MPI_INT, &message, MPI_STATUS_IGNORE);

    for (int i = 0; i < 3; i++)
        MPI_Recv_init(in + 10 * i, 10, MPI_INT, 0, 5, WORLD, &requests[i]);
    MPI_Startall(3, requests);
    for (int i = 2; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
    }
}

static MPI_Comm comms[16];
static int receivers[16]; // world rank 2, in each of them
static int comm_count;

static MPI_Comm* next_comm(int receiver) {
    receivers[comm_count] = receiver;
    comms[comm_count] = MPI_COMM_NULL;
    return &comms[comm_count++];
}

// With three ranks. Rank 0 sends to rank 2 in each of twelve communicators, and they are received in reverse.
static void communicators(void) {
    MPI_Comm freed;
    MPI_Comm side;
    MPI_Group world;
    MPI_Group ends;
    MPI_Request requests[16];
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){0, 2}, &ends);
    if (rank == 0) { // so that handles and counts differ between the ranks
        MPI_Comm_dup(MPI_COMM_SELF, &freed);
        MPI_Comm_free(&freed);
    }
    MPI_Comm_split(WORLD, rank == 2 ? MPI_UNDEFINED : 0, 0, &freed);
    if (rank != 2)
        MPI_Comm_free(&freed);

    *next_comm(2) = WORLD;
    MPI_Comm_dup(WORLD, next_comm(2));
    MPI_Comm_idup(WORLD, next_comm(2), requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Comm_split(WORLD, rank % 2, -rank, next_comm(0));
    MPI_Comm_create(WORLD, ends, next_comm(1));
    for (int twice = 0; twice < 2; twice++) {
        MPI_Comm* made = next_comm(1);
        if (rank != 1)
            MPI_Comm_create_group(WORLD, ends, 7, made);
    }
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, next_comm(2));
    MPI_Comm_split(WORLD, rank != 0, rank, &side);
    for (int twice = 0; twice < 2; twice++)
        MPI_Intercomm_create(side, 0, WORLD, rank == 0 ? 1 : 0, 7, next_comm(1));
    MPI_Comm between = comms[comm_count - 1];
    MPI_Comm_dup(between, next_comm(1));
    MPI_Intercomm_merge(between, rank == 0, next_comm(1));

    for (int i = 0; i < comm_count && rank == 0; i++)
        MPI_Isend(out, i + 1, MPI_INT, receivers[i], 0, comms[i], &requests[i]);
    for (int i = comm_count - 1; i >= 0 && rank == 2; i--)
        MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], MPI_STATUS_IGNORE);
    if (rank == 0)
        MPI_Waitall(comm_count, requests, MPI_STATUSES_IGNORE);
}

static void mpi_4(void) {
#if MPI_VERSION >= 4
    MPI_Request request;
    MPI_Isendrecv(out, 3, MPI_INT, other, 1, in, 3, MPI_INT, other, 1, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast_init(in, 4, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);

    // The plain message has the same tag, and is sent after the other but received before it.
    if (rank == 0) {
        MPI_Psend_init(out, 2, 5, MPI_INT, 1, 2, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Send(out, 1, MPI_INT, 1, 2, WORLD);
        MPI_Pready_range(0, 1, request);
    } else {
        MPI_Precv_init(in, 2, 5, MPI_INT, 0, 2, WORLD, MPI_INFO_NULL, &request);
        MPI_Recv(in + 10, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
#endif
}

// Each rank sees every other integer from byte 100 on.
static void file_view(void) {
    MPI_File file;
    MPI_Datatype alternate;
    MPI_Datatype empty;
    MPI_Type_create_resized(MPI_INT, 0, 8, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 100 + 4 * rank, MPI_INT, alternate, "native", MPI_INFO_NULL);
    MPI_File_write(file, out, 3, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_all(file, out, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 1, in, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, 0, MPI_INT, rank ? empty : MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_read_at_all(file, 0, in, rank ? 0 : 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static long long arrivals[3];

// Rank 1 comes late. A busy machine may hold up either rank, so each notes when it really came.
static void arrive(int number) {
    struct timespec time;
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    if (rank == 1)
        usleep(400000);
    clock_gettime(CLOCK_MONOTONIC, &time);
    arrivals[number] = time.tv_sec * 1000000000LL + time.tv_nsec;
}

// Prints the three delays.
static void delays(void) {
    MPI_Request request;
    arrive(0);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 0)
        MPI_Issend(out, 1, MPI_INT, 1, 0, WORLD, &request);
    arrive(1);
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    arrive(2);
    MPI_Barrier(WORLD);

    long long both[6];
    MPI_Allgather(arrivals, 3, MPI_LONG_LONG, both, 3, MPI_LONG_LONG, WORLD);
    for (int i = 0; i < 3 && rank == 0; i++)
        printf("%lld\n", both[3 + i] - both[i]);
}

int main(int argc, char** argv) {
    const struct Scenario scenarios[] = {{"out_of_order", out_of_order},
                                         {"communicators", communicators},
                                         {"mpi_4", mpi_4},
                                         {"file_view", file_view},
                                         {"delays", delays},
                                         {NULL, NULL}};
    return play(scenarios, argv[argc - 1], MPI_THREAD_SINGLE);
}
