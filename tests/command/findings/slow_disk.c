/* Preloaded beneath iogauge, this is a disk of known speed that keeps nothing: a sync takes 1 ms, and a large write
   1 ns a byte. At exit it prints how long the syncs really took. */
#include <stdio.h>
#include <sys/types.h>
#include <time.h>

static double synced;

static double pause_for(long ns) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    nanosleep(&(struct timespec){0, ns}, NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

int fsync(int fd) {
    synced += pause_for(1000000);
    return fd < 0;
}

ssize_t pwrite64(int fd, const void* data, size_t size, off_t offset) {
    (void)fd, (void)data, (void)offset;
    pause_for((long)size);
    return (ssize_t)size;
}

__attribute__((destructor)) static void report(void) {
    printf("%f\n", synced);
}
