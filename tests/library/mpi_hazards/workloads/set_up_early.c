// Makes its persistent requests before it begins to measure, and prints the bytes of ten exchanges with itself.
#include <mpi.h>
#include <papi.h>
#include <stdio.h>

int main(void) {
    char out[100] = "";
    char in[100];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Init(NULL, NULL);
    MPI_Recv_init(in, sizeof in, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, sizeof out, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[1]);

    int set = PAPI_NULL;
    long long bytes[2];
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) != PAPI_OK ||
        PAPI_add_named_event(set, "iogauge:::MPI_PT2PT_BYTES_SENT") != PAPI_OK ||
        PAPI_add_named_event(set, "iogauge:::MPI_PT2PT_BYTES_RECEIVED") != PAPI_OK || PAPI_start(set) != PAPI_OK)
        return 1;
    for (int round = 0; round < 10; ++round) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Startall
    }
    if (PAPI_stop(set, bytes) != PAPI_OK)
        return 1;
    printf("%lld %lld\n", bytes[0], bytes[1]);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    return MPI_Finalize();
}
