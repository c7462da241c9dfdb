// Tests find a line's number by the name in its "site:" comment.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static inline void fail(const char* condition, int line) {
    fprintf(stderr, "line %d: expected %s; errno is %d\n", line, condition, errno);
    _exit(1);
}

static inline int create(const char* name) {
    const int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(fd >= 0);
    return fd;
}

struct scenario {
    const char* name;
    void (*play)(char** arguments);
};

static inline int play(const struct scenario* scenario, char** argv) {
    while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
        ++scenario;
    EXPECT(scenario->name);
    scenario->play(argv + 2);
    return 0;
}
