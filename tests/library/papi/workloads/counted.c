/* Usage: counted WORK EVENT... Does the named work while the events count. */
#include "counter.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char buffer[100];
static int zero;
static FILE* stream;

static void expect(int holds) {
    if (!holds)
        abort();
}

static void read_a_byte(void) {
    expect(read(zero, buffer, 1) == 1);
}

static void* write_100(void* unused) {
    expect(write(zero, buffer, 100) == 100);
    return unused;
}

/* The marks are for strace's log. The first round warms up. */
static void repeat_between_marks(void (*step)(void)) {
    step();
    getpgrp();
    for (int i = 0; i < 100; i++)
        step();
    getpgrp();
}

int main(int argc, char** argv) {
    const char* work = argv[1];
    zero = open("/dev/zero", O_RDWR);
    stream = fopen("/dev/zero", "r+");
    counter_start(argc - 2, argv + 2);
    if (strcmp(work, "reads") == 0) {
        repeat_between_marks(read_a_byte);
    } else if (strcmp(work, "papi-reads") == 0) {
        repeat_between_marks(counter_read);
    } else if (strcmp(work, "streams") == 0) {
        expect(fwrite(buffer, 7, 3, stream) == 3 && fflush(stream) == 0 && fread(buffer, 4, 10, stream) == 10);
    } else {
        expect(write(zero, buffer, 5) == 5);
        if (strcmp(work, "two-threads") == 0) {
            pthread_t thread;
            expect(pthread_create(&thread, NULL, write_100, NULL) == 0 && pthread_join(thread, NULL) == 0);
        }
    }
    counter_stop();
    return 0;
}
