// An MPI with handles of its own, which nothing else can read. It does I/O for itself, also in a thread.
#include "unknown_mpi.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void* write_to(void* path) {
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(fd, "12345", 5) != 5)
        abort();
    close(fd);
    return NULL;
}

int PMPI_Init(int* argc, char*** argv) {
    pthread_t thread;
    write_to("housekeeping");
    pthread_create(&thread, NULL, write_to, "housekeeping");
    return argc || argv ? 1 : pthread_join(thread, NULL);
}

int PMPI_Send(const void* buffer, int count, long type, int dest, int tag, long comm) {
    return buffer || comm != unknown_world ? -1 : (int)(count + type + dest + tag);
}

int PMPI_File_open(long comm, const char* name, int mode, long info, long* file) {
    write_to((void*)name);
    *file = comm + mode + info;
    return 0;
}

int PMPI_Finalize(void) {
    return 0;
}

int MPI_Init(int* argc, char*** argv) {
    return PMPI_Init(argc, argv);
}

int MPI_Send(const void*, int, long, int, int, long) __attribute__((weak, alias("PMPI_Send")));
int MPI_File_open(long, const char*, int, long, long*) __attribute__((weak, alias("PMPI_File_open")));
int MPI_Finalize(void) __attribute__((weak, alias("PMPI_Finalize")));
