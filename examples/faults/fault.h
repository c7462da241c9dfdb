/* What the examples share. Each runs with its fault, or without it if given the argument `mended`. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { mebibyte = 1 << 20 };

static inline int is_mended(int argc, char** argv) {
    return argc > 1 && strcmp(argv[1], "mended") == 0;
}

static inline void check(int succeeded, const char* step) {
    if (!succeeded) {
        perror(step);
        exit(1);
    }
}

static inline int create(const char* path) {
    const int fd = open(path, O_RDWR | O_CREAT, 0644);
    check(fd >= 0, path);
    return fd;
}

/* A file of zeros to read, made without writing. */
static inline int input_of_size(const char* path, off_t size) {
    const int fd = create(path);
    check(ftruncate(fd, size) == 0, path);
    return fd;
}

/* Stands for computing. It sleeps, so that ranks may share a core. */
static inline void work(long milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}
