/* Shared by this folder's workloads, which are linked statically so that only trapping can see them. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))

static inline void give_up(const char* condition) {
    fprintf(stderr, "not so: %s (%s)\n", condition, strerror(errno));
    _exit(99);
}

static inline int create(const char* name) {
    const int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);
    MUST(fd >= 0);
    return fd;
}

static inline void write_pieces(int fd, int pieces, ssize_t size) {
    static const char zeroes[1000];
    for (int piece = 0; piece < pieces; piece++)
        MUST(write(fd, zeroes, size) == size);
}
