/* Counts the reads that it takes to get through a file.
   Build with: cc count_reads.c $(pkg-config --cflags --libs iogauge) */
#include <fcntl.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void check(int status) {
    if (status < PAPI_OK) {
        fprintf(stderr, "PAPI: %s\n", PAPI_strerror(status));
        exit(1);
    }
}

int main(int argc, char** argv) {
    const char* events[] = {"iogauge:::READ_BYTES", "iogauge:::READ_CALLS", "iogauge:::READ_SHORT"};
    long long values[3];
    char buffer[4096];
    int set = PAPI_NULL;

    const int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0) {
        fprintf(stderr, "usage: count_reads READABLE_FILE\n");
        return 2;
    }
    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    for (int i = 0; i < 3; i++)
        check(PAPI_add_named_event(set, events[i]));

    check(PAPI_start(set));
    while (read(fd, buffer, sizeof buffer) > 0) {
    }
    check(PAPI_stop(set, values));

    for (int i = 0; i < 3; i++)
        printf("%s %lld\n", events[i], values[i]);
    return 0;
}
