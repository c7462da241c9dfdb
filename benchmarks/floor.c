/* The clock floor: the least that any timing wrapper can cost. Two thread-local counters and two clock readings.
 *
 * With FLOOR_DIR, each process also does the least that keeps its counts when it is killed and checks them against the
 * kernel's: it maps a new file in that directory, and reads /proc/self/io at its start and its end. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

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
static ssize_t (*next_pwrite)(int, const void*, size_t, off_t);

static void read_account(void) {
    char text[64];
    const long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/io", O_RDONLY);
    syscall(SYS_read, fd, text, sizeof text);
    syscall(SYS_close, fd);
}

static void begin_recording(const char* directory) {
    char name[4096];
    snprintf(name, sizeof name, "%s/%d", directory, getpid());
    const int fd = open(name, O_RDWR | O_CREAT, 0600);
    char* page = ftruncate(fd, 4096) == 0 ? mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (page == MAP_FAILED)
        abort();
    page[0] = 1;
    close(fd);
    read_account();
    atexit(read_account);
}

__attribute__((constructor)) static void start(void) {
    if (getenv("FLOOR_DIR"))
        begin_recording(getenv("FLOOR_DIR"));
    next_read = dlsym(RTLD_NEXT, "read");
    next_write = dlsym(RTLD_NEXT, "write");
    next_pread = dlsym(RTLD_NEXT, "pread");
    next_pwrite = dlsym(RTLD_NEXT, "pwrite");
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

ssize_t pwrite(int fd, const void* buffer, size_t size, off_t offset) {
    TIMED(next_pwrite(fd, buffer, size, offset));
}

uint64_t floor_calls(void) {
    return calls;
}
