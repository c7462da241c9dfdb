#include "scenario.h"

#include <pthread.h>
#include <setjmp.h>

// Six integers, spread over the room of ten.
static MPI_Datatype strided(void) {
    MPI_Datatype type;
    MPI_Type_vector(3, 2, 4, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype integers(int count) {
    MPI_Datatype type;
    MPI_Type_contiguous(count, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void attach_buffer(void) {
    static char buffer[1 << 20];
    MPI_Buffer_attach(buffer, sizeof buffer);
}

static void blocking(void) {
    MPI_Datatype type = strided();
    MPI_Message message;
    MPI_Status status;
    attach_buffer();
    if (rank == 0) {
        MPI_Send(out, 2, type, 1, 0, WORLD);
        MPI_Ssend(out, 5, MPI_INT, 1, 1, WORLD);
        MPI_Bsend(out, 7, MPI_INT, 1, 2, WORLD);
    } else {
        MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 1, type, 0, MPI_ANY_TAG, WORLD, &status);
        EXPECT(status.MPI_TAG == 1);
        MPI_Mprobe(0, 2, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
    MPI_Send(out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 10 + rank, MPI_INT, other, 3, in, 100, MPI_INT, other, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(out, 3, MPI_INT, rank ? MPI_PROC_NULL : 1, 4, rank ? 0 : MPI_PROC_NULL, 4, WORLD, &status);
}

// Each way to complete a receive gets its own power of two, so that a sum shows which one went wrong.
static void completions(void) {
    enum { many = 300 };
    MPI_Request requests[many];
    MPI_Status statuses[2];
    int done = 0;
    int index = 0;
    int indices[2];
    for (int way = 0; way < 10; way++) {
        requests[0] = MPI_REQUEST_NULL;
        MPI_Irecv(in, 1024, MPI_INT, MPI_ANY_SOURCE, way, WORLD, &requests[1]);
        MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
        EXPECT(!done);
        MPI_Barrier(WORLD);
        MPI_Rsend(out, 1 << way, MPI_INT, other, way, WORLD);
        while (!done) {
            done = 1;
            if (way == 0)
                MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
            else if (way == 1)
                MPI_Waitall(2, requests, statuses);
            else if (way == 2)
                MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
            else if (way == 3)
                MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
            else if (way == 4)
                MPI_Test(&requests[1], &done, statuses);
            else if (way == 5)
                MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
            else if (way == 6)
                MPI_Testany(2, requests, &index, &done, statuses);
            else if (way == 7)
                MPI_Testsome(2, requests, &done, indices, statuses);
            else
                MPI_Request_get_status(requests[1], &done, MPI_STATUS_IGNORE);
        }
        if (way == 8)
            MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        if (way == 9)
            MPI_Request_free(&requests[1]);
    }

    for (int i = 0; i < many; i += 3) {
        MPI_Irecv(&in[i], 1, MPI_INT, other, 0, WORLD, &requests[i]);
        MPI_Isend(out, 1, MPI_INT, other, 0, WORLD, &requests[i + 1]);
        MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[i + 2]);
    }
    MPI_Waitall(many, requests, MPI_STATUSES_IGNORE);

    MPI_Irecv(in, 50, MPI_INT, other, 99, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);

    MPI_Message message;
    MPI_Datatype type = strided();
    MPI_Issend(out, 8, MPI_INT, other, 0, WORLD, &requests[0]);
    MPI_Mprobe(other, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 2, type, &message, &requests[1]);
    MPI_Type_free(&type);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void persistent(void) {
    MPI_Request requests[3];
    MPI_Datatype type = strided();
    attach_buffer();
    MPI_Send_init(out, 1 + rank, type, other, 0, WORLD, &requests[0]);
    MPI_Recv_init(in, 100, MPI_INT, other, 0, WORLD, &requests[1]);
    MPI_Send_init(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MPI_Type_free(&type);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(3, requests);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);

    // Too large to leave before its receive is posted, so each start finds the last one still under way.
    static char large[100000];
    if (rank == 0)
        MPI_Bsend_init(large, sizeof large, MPI_CHAR, 1, 0, WORLD, requests);
    else
        MPI_Recv_init(large, sizeof large, MPI_CHAR, 0, 0, WORLD, requests);
    for (int turn = 0; turn < 2; turn++) {
        for (int round = 0; round < 3 && turn == rank; round++) {
            MPI_Start(requests);
            MPI_Wait(requests, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(WORLD);
    }
    MPI_Request_free(requests);
}

// Both MPIs give a freed handle to the next new object.
static void reuse(void) {
    for (int round = 1; round <= 4; round++) {
        MPI_Comm comm;
        MPI_Datatype type = integers(round);
        const int reversed = round % 2;
        MPI_Comm_split(WORLD, 0, reversed ? other : rank, &comm);
        if (rank == reversed)
            MPI_Send(out, 1, type, 1, 0, comm);
        else
            MPI_Recv(in, 1, type, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Bcast(out, 1, type, 0, comm);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

static void failures(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 0, WORLD) != MPI_SUCCESS);
    EXPECT(MPI_Send(out, 1, MPI_INT, 7, 0, WORLD) != MPI_SUCCESS);
    EXPECT(MPI_Bcast(out, 1, MPI_INT, 0, MPI_COMM_NULL) != MPI_SUCCESS);
    EXPECT(MPI_Wait(NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    EXPECT(MPI_Waitall(-1, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);

    MPI_Irecv(in, 3, MPI_INT, other, 0, WORLD, &requests[0]);
    MPI_Irecv(in + 3, 1, MPI_INT, other, 1, WORLD, &requests[1]);
    MPI_Ssend(out, 3, MPI_INT, other, 0, WORLD);
    MPI_Ssend(out, 2, MPI_INT, other, 1, WORLD);
    EXPECT(MPI_Waitall(2, requests, statuses) != MPI_SUCCESS);
}

static jmp_buf recovery;
static int handled;

static void jump_out_once(MPI_Comm* comm, int* error, ...) {
    EXPECT(*comm == WORLD && *error != MPI_SUCCESS);
    if (handled++ == 0)
        longjmp(recovery, 1);
}

static void barrier_from_deep_in_the_stack(void) {
    volatile char untouched[1 << 16];
    untouched[0] = 0;
    MPI_Barrier(WORLD);
    EXPECT(untouched[0] == 0);
}

static void jump(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out_once, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (setjmp(recovery) == 0)
        MPI_Send(out, 1, MPI_INT, 7, 0, WORLD);
    FILE* file = fopen("after", "a");
    fputs("12345", file);
    fclose(file);
    barrier_from_deep_in_the_stack();
    EXPECT(MPI_Send(out, 1, MPI_INT, 7, 0, WORLD) != MPI_SUCCESS && handled == 2);
}

enum { thread_count = 4, rounds = 50 };
static MPI_Request posted[thread_count];

static void* converse(void* request) {
    const int tag = (int)((MPI_Request*)request - posted);
    int received[thread_count + 1];
    MPI_Wait(request, MPI_STATUS_IGNORE);
    for (int round = 0; round < rounds; round++) {
        MPI_Request pair[2];
        MPI_Irecv(received, thread_count + 1, MPI_INT, other, tag, WORLD, &pair[0]);
        MPI_Isend(out, tag + 1, MPI_INT, other, tag, WORLD, &pair[1]);
        MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

// The second wave of threads takes over the slots of the first.
static void threads(void) {
    for (int wave = 0; wave < 2; wave++) {
        pthread_t ids[thread_count];
        for (int i = 0; i < thread_count; i++) {
            MPI_Irecv(&in[i], 1, MPI_INT, other, thread_count + i, WORLD, &posted[i]);
            pthread_create(&ids[i], NULL, converse, &posted[i]);
            MPI_Send(out, 1, MPI_INT, other, thread_count + i, WORLD);
        }
        for (int i = 0; i < thread_count; i++)
            pthread_join(ids[i], NULL);
    }
}

static void large_counts(void) {
#if MPI_VERSION >= 4
    const MPI_Count counts[] = {2, 3};
    const MPI_Aint places[] = {0, 2};
    if (rank == 0)
        MPI_Send_c(out, 5, MPI_INT, 1, 0, WORLD);
    else
        MPI_Recv_c(in, 9, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(out, counts[rank], MPI_INT, in, counts, places, MPI_INT, WORLD);
    // Within one process, a broadcast touches no memory.
    MPI_Bcast_c(out, (MPI_Count)5 << 30, MPI_BYTE, 0, MPI_COMM_SELF);
#endif
}

int main(int argc, char** argv) {
    const struct Scenario scenarios[] = {
        {"blocking", blocking}, {"completions", completions},   {"persistent", persistent},
        {"reuse", reuse},       {"failures", failures},         {"jump", jump},
        {"threads", threads},   {"large_counts", large_counts}, {NULL, NULL}};
    const char* name = argv[argc - 1];
    return play(scenarios, name, strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
