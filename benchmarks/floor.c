/* The clock floor: the least that any timing wrapper can cost. Two thread-local counters and two clock readings. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <sys/types.h>

#if defined(__x86_64__)
#define CYCLES() __builtin_ia32_rdtsc()
#else
#define CYCLES()                                                                                                       \
    ({                                                                                                                 \
        uint64_t value;                                                                                                \
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));                                                          \
        value;                                                                                                         \
    })
#endif

static __thread uint64_t calls __attribute__((tls_model("initial-exec")));
static __thread uint64_t cycles __attribute__((tls_model("initial-exec"), used));
static ssize_t (*next_read)(int, void*, size_t);
static ssize_t (*next_write)(int, const void*, size_t);
static ssize_t (*next_pread)(int, void*, size_t, off_t);

__attribute__((constructor)) static void find_next(void) {
    next_read = dlsym(RTLD_NEXT, "read");
    next_write = dlsym(RTLD_NEXT, "write");
    next_pread = dlsym(RTLD_NEXT, "pread");
}

#define TIMED(call)                                                                                                    \
    const uint64_t start = CYCLES();                                                                                   \
    const ssize_t result = call;                                                                                       \
    cycles += CYCLES() - start;                                                                                        \
    calls++;                                                                                                           \
    return result

ssize_t read(int fd, void* buffer, size_t size) {
    TIMED(next_read(fd, buffer, size));
}

ssize_t write(int fd, const void* buffer, size_t size) {
    TIMED(next_write(fd, buffer, size));
}

ssize_t pread(int fd, void* buffer, size_t size, off_t offset) {
    TIMED(next_pread(fd, buffer, size, offset));
}

uint64_t floor_calls(void) {
    return calls;
}
