// What the workloads share. Each checks its own calls, so a result that the monitor changed fails the run.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void expect(int holds, const char* text, int line) {
    if (holds)
        return;
    dprintf(STDERR_FILENO, "line %d: expected %s; errno is %d\n", line, text, errno);
    _exit(99);
}

// Hides a value from the compiler, which then picks the fortified form of a call instead of proving it safe.
static inline long opaque(long value) {
    __asm__("" : "+r"(value));
    return value;
}

static inline int create(const char* path) {
    const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(fd >= 0);
    return fd;
}

static inline void put(int fd, size_t size) {
    static const char zeroes[8192];
    EXPECT(write(fd, zeroes, size) == (ssize_t)size);
}

static inline void write_new_file(const char* path, size_t size) {
    const int fd = create(path);
    put(fd, size);
    EXPECT(close(fd) == 0);
}

// Names them without snprintf, which needs much stack.
static inline void write_many_files(int count, size_t size) {
    for (int index = 0; index < count; ++index) {
        char name[] = "file-0000";
        for (int digit = 8, rest = index; rest != 0; --digit, rest /= 10)
            name[digit] = (char)('0' + rest % 10);
        write_new_file(name, size);
    }
}

static inline void await_success(pid_t child) {
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

struct Scenario {
    const char* name;
    void (*act)(void);
};
#define SCENARIO(function) ((struct Scenario){#function, function})

// Acts out the scenario that the first argument names.
static inline int perform(char** arguments, const struct Scenario* scenarios, size_t count) {
    size_t index = 0;
    while (index < count && (!arguments[1] || strcmp(arguments[1], scenarios[index].name) != 0))
        ++index;
    EXPECT(index < count);
    scenarios[index].act();
    return 0;
}
