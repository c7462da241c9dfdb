// Usage: with_papi start|initialised|opened|paused EVENT...
// Starts the events at that moment. Each rank writes their values to a file named after it.
#include <fcntl.h>
#include <mpi.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int set = PAPI_NULL;

static void start(char** events) {
    PAPI_library_init(PAPI_VER_CURRENT);
    int status = PAPI_create_eventset(&set);
    for (; *events && status == PAPI_OK; events++)
        status = PAPI_add_named_event(set, *events);
    if (status != PAPI_OK || (status = PAPI_start(set)) != PAPI_OK) {
        fprintf(stderr, "not counting: %s\n", PAPI_strerror(status));
        exit(1);
    }
}

int main(int argc, char** argv) {
    int rank = 0;
    int data[25] = {0};
    MPI_File file;
    if (strcmp(argv[1], "start") == 0)
        start(argv + 2);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "initialised") == 0)
        start(argv + 2);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (strcmp(argv[1], "paused") == 0)
        MPI_Pcontrol(0);
    if (strcmp(argv[1], "opened") == 0 || strcmp(argv[1], "paused") == 0)
        start(argv + 2);

    for (int i = 0; i < 3; i++) {
        if (rank == 0)
            MPI_Send(data, 10, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(data, 25, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Bcast(data, 5, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_File_write_at(file, 100 * rank, data, 25, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    if (write(open("/dev/null", O_WRONLY), data, 7) != 7)
        return 1;

    long long values[32];
    PAPI_stop(set, values);
    FILE* results = fopen(rank == 0 ? "0" : "1", "w");
    for (int i = 0; i < argc - 2; i++)
        fprintf(results, "%lld\n", values[i]);
    fclose(results);
    return MPI_Finalize();
}
