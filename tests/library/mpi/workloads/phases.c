// Marks phases with MPI_Pcontrol.
#include "scenario.h"

#include <pthread.h>
#include <unistd.h>

static void exchange(int times, int count) {
    for (int i = 0; i < times; i++)
        MPI_Sendrecv(out, count, MPI_INT, other, 0, in, count, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
}

static void paused(void) {
    exchange(5, 1);
    MPI_Pcontrol(0);
    MPI_Pcontrol(0); // Pauses do not nest.
    MPI_Pcontrol(3);
    exchange(7, 1000);
    MPI_Barrier(WORLD);
    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, 100 * rank, out, 25, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Pcontrol(1);
    exchange(4, 1);
}

static void reset(void) {
    exchange(7, 1000);
    MPI_Barrier(WORLD);
    MPI_Pcontrol(2);
    exchange(9, 1);
}

static void* exchange_much(void* unused) {
    exchange(7, 1000);
    return unused;
}

static void threads(void) {
    exchange(5, 1);
    MPI_Pcontrol(0);
    pthread_t thread;
    pthread_create(&thread, NULL, exchange_much, NULL);
    pthread_join(thread, NULL);
    MPI_Pcontrol(1);
    exchange(4, 1);
}

static void across(void) {
    MPI_Request requests[2];
    MPI_Request persistent;
    MPI_Irecv(in, 10, MPI_INT, other, 1, WORLD, &requests[0]);
    MPI_Pcontrol(0);
    MPI_Irecv(in + 10, 100, MPI_INT, other, 2, WORLD, &requests[1]);
    MPI_Send_init(out, 100, MPI_INT, other, 2, WORLD, &persistent);
    MPI_Send(out, 10, MPI_INT, other, 1, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Pcontrol(1);
    MPI_Start(&persistent);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&persistent, MPI_STATUS_IGNORE);
    MPI_Request_free(&persistent);
}

static void waiting(void) {
    MPI_Pcontrol(0);
    if (rank == 0)
        usleep(500000);
    MPI_Barrier(WORLD);
    MPI_Pcontrol(1);
}

static void nothing(void) {}

static void unpaused(void) {
    MPI_Pcontrol(1);
    exchange(9, 1);
}

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {{"paused", paused},   {"reset", reset},     {"threads", threads},
                                                {"across", across},   {"waiting", waiting}, {"unpaused", unpaused},
                                                {"nothing", nothing}, {NULL, NULL}};
    return argc == 2 ? play(scenarios, argv[1], MPI_THREAD_SERIALIZED) : 2;
}
