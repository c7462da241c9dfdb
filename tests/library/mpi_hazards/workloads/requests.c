// Usage: requests SCENARIO, on two ranks.
#include <mpi.h>
#include <string.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static char out[4000];
static char in[8000];

static void start_and_free(MPI_Request* request, int times) {
    for (int round = 0; round < times; ++round) {
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Start
    }
    MPI_Request_free(request);
}

static void poll_many(int other) {
    enum { pairs = 200, count = 2 * pairs };
    MPI_Request requests[count];
    int indices[count];
    for (int form = 0; form < 4; ++form) {
        for (int tag = 0; tag < pairs; ++tag) {
            MPI_Irecv(&in[16L * tag], 16, MPI_CHAR, other, tag, MPI_COMM_WORLD, &requests[pairs + tag]);
            MPI_Isend(out, 10, MPI_CHAR, other, tag, MPI_COMM_WORLD, &requests[tag]);
        }
        int result = 0;
        int flag = 0;
        while (form == 0 && result != MPI_UNDEFINED)
            MPI_Testsome(count, requests, &result, indices, MPI_STATUSES_IGNORE);
        while (form == 1 && result != MPI_UNDEFINED)
            MPI_Waitany(count, requests, &result, MPI_STATUS_IGNORE);
        while (form == 2 && !flag)
            MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
        while (form == 3 && !(flag && result == MPI_UNDEFINED))
            MPI_Testany(count, requests, &result, &flag, MPI_STATUS_IGNORE);
    }
}

static void with_nobody(void) {
    MPI_Request requests[2];
    MPI_Send_init(out, 5, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(in, 5, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
    start_and_free(&requests[0], 2);
    start_and_free(&requests[1], 2);
}

#if MPI_VERSION >= 4
static void newer_requests(int rank, int other) {
    MPI_Request request;
    MPI_Isendrecv(out, 1000, MPI_CHAR, other, 0, in, 1000, MPI_CHAR, other, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): nor MPI 4
    MPI_Allreduce_init(out, in, 1000, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    start_and_free(&request, 2);
    MPI_Gather_init_c(out, 30, MPI_CHAR, in, 30, MPI_CHAR, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    start_and_free(&request, 1);
    MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    start_and_free(&request, 1);

    if (rank == 0)
        MPI_Psend_init(out, 4, 25, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 4, 25, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Startall(1, &request);
    if (rank == 0)
        MPI_Pready_range(0, 3, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}
#else
static void newer_requests(int rank, int other) {
    MPI_Request request;
    MPIX_Bcast_init(out, 10, MPI_CHAR, rank < other ? rank : other, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    start_and_free(&request, 1);
}
#endif

int main(int argc, char** argv) {
    int provided = 0;
    int rank = 0;
    const int level = strcmp(argv[1], "poll_threaded") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "newer") == 0)
        newer_requests(rank, 1 - rank);
    else if (strcmp(argv[1], "nobody") == 0)
        with_nobody();
    else
        poll_many(1 - rank);
    return MPI_Finalize();
}
