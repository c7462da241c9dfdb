/* What the programs share. Each takes two arguments: `slow` or `mended`, and the size of its work. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { mebibyte = 1 << 20 };

static int is_mended;
static long size;

static inline void check(int succeeded, const char* step) {
    if (!succeeded) {
        perror(step);
        exit(1);
    }
}

static inline void read_arguments(int argc, char** argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s slow|mended SIZE\n", argv[0]);
        exit(2);
    }
    is_mended = strcmp(argv[1], "mended") == 0;
    size = atol(argv[2]);
}

static inline int open_file(const char* path, int flags) {
    const int fd = open(path, flags, 0644);
    check(fd >= 0, path);
    return fd;
}

/* Each round depends on the last, so the compiler cannot shorten the work. */
static inline unsigned long compute(unsigned long state, long rounds) {
    for (long round = 0; round < rounds; round++)
        state = (state ^ state >> 31) * 6364136223846793005UL + 1;
    return state;
}
