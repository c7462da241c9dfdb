/* Times one kind of call. Usage: calls CASE THREADS FILE
 *
 * Further threads use FILE.1 and so on, and the cases that go round many files use FILE.0 to FILE.63.
 * Short batches of the function, which a monitor may have replaced, alternate with batches that no monitor can replace.
 * Prints the median nanoseconds of the bare call, the median added to it, and how many calls of the function it made.
 * Built with -DWITH_PAPI it counts them in an event set of the component that COMPONENT names, and prints that too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_PAPI
#include <papi.h>
#endif
#ifdef WITH_LIBURING
#include <liburing.h>
#endif

enum { BATCH = 200, ROUNDS = 750, MOST_THREADS = 64, STACK_DEPTH = 8, BLOCK = 4096, MANY_FILES = 64 };

struct worker {
    int number;
    int fd;
    int many[MANY_FILES];
    FILE* stream;
    int event_set;
    long next_name;
    double bare_ns;
    double added_ns;
    long long counted;
    uint64_t random;
#ifdef WITH_LIBURING
    struct io_uring ring, bare_ring;
#endif
    char block[BLOCK] __attribute__((aligned(64)));
};

struct bench_case {
    const char* name;
    void (*replaced)(struct worker*);
    void (*bare)(struct worker*);
    int rounds;
};

static const char* path;
static const char* absolute_path;
static size_t (*libc_fwrite)(const void*, size_t, size_t, FILE*);
static typeof(mmap)* libc_mmap;
static typeof(munmap)* libc_munmap;
static int (*unw_backtrace)(void**, int);
static const struct bench_case* chosen;
static pthread_barrier_t together;
static char bytes[8] __attribute__((aligned(8)));

__attribute__((noinline)) static long raw_at(long number, long a, long b, long c, long offset) {
#if defined(__x86_64__)
    register long d __asm__("r10") = offset;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(d) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                     x3 __asm__("x3") = offset;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#endif
}

#define raw(...) raw_at(__VA_ARGS__, 0)

static long below(struct worker* w, long limit) {
    w->random = w->random * 6364136223846793005U + 1442695040888963407U;
    return (long)(w->random >> 40) % limit;
}

static long any_size(struct worker* w) {
    return 1 + below(w, 512);
}

static long any_offset(struct worker* w) {
    return below(w, 256) * BLOCK;
}

static void check(int ok) {
    if (!ok) {
        perror(chosen->name);
        exit(1);
    }
}

#define BATCH_OF(name, ...)                                                                                            \
    static void name(struct worker* w) {                                                                               \
        char buffer[sizeof(struct stat)] __attribute__((aligned(8), unused));                                          \
        (void)w;                                                                                                       \
        for (int i = 0; i < BATCH; i++)                                                                                \
            check(__VA_ARGS__);                                                                                        \
    }

/* Hard links to one file. */
static const char* new_name(struct worker* w, char* buffer) {
    snprintf(buffer, sizeof(struct stat), "links/%ld", w->next_name++);
    return buffer;
}

BATCH_OF(replaced_read, read(w->fd, buffer, 1) == 1)
BATCH_OF(bare_read, raw(SYS_read, w->fd, (long)buffer, 1) == 1)
BATCH_OF(replaced_write, write(w->fd, bytes, 1) == 1)
BATCH_OF(bare_write, raw(SYS_write, w->fd, (long)bytes, 1) == 1)
BATCH_OF(varied_read, read(w->fd, w->block, any_size(w)) > 0)
BATCH_OF(bare_varied_read, raw(SYS_read, w->fd, (long)w->block, any_size(w)) > 0)
BATCH_OF(varied_write, write(w->fd, w->block, any_size(w)) > 0)
BATCH_OF(bare_varied_write, raw(SYS_write, w->fd, (long)w->block, any_size(w)) > 0)
BATCH_OF(replaced_pread, pread(w->fd, w->block, BLOCK, any_offset(w)) == BLOCK)
BATCH_OF(bare_pread, raw_at(SYS_pread64, w->fd, (long)w->block, BLOCK, any_offset(w)) == BLOCK)
BATCH_OF(replaced_pwrite, pwrite(w->fd, w->block, BLOCK, any_offset(w)) == BLOCK)
BATCH_OF(bare_pwrite, raw_at(SYS_pwrite64, w->fd, (long)w->block, BLOCK, any_offset(w)) == BLOCK)
BATCH_OF(round_read, read(w->many[i % MANY_FILES], w->block, any_size(w)) > 0)
BATCH_OF(bare_round_read, raw(SYS_read, w->many[i % MANY_FILES], (long)w->block, any_size(w)) > 0)
BATCH_OF(round_write, write(w->many[i % MANY_FILES], w->block, any_size(w)) > 0)
BATCH_OF(bare_round_write, raw(SYS_write, w->many[i % MANY_FILES], (long)w->block, any_size(w)) > 0)
BATCH_OF(replaced_open, close(open(path, O_RDONLY)) == 0)
BATCH_OF(bare_open, raw(SYS_close, raw(SYS_openat, AT_FDCWD, (long)path, O_RDONLY), 0, 0) == 0)
BATCH_OF(absolute_open, close(open(absolute_path, O_RDONLY)) == 0)
BATCH_OF(bare_absolute_open, raw(SYS_close, raw(SYS_openat, AT_FDCWD, (long)absolute_path, O_RDONLY), 0, 0) == 0)
BATCH_OF(replaced_first_open, close(open(new_name(w, buffer), O_RDONLY)) == 0)
BATCH_OF(bare_first_open, raw(SYS_close, raw(SYS_openat, AT_FDCWD, (long)new_name(w, buffer), O_RDONLY), 0, 0) == 0)
BATCH_OF(replaced_stat, stat(path, (struct stat*)buffer) == 0)
BATCH_OF(bare_stat, raw(SYS_newfstatat, AT_FDCWD, (long)path, (long)buffer) == 0)
BATCH_OF(replaced_fwrite, fwrite(bytes, 1, sizeof bytes, w->stream) == sizeof bytes)
BATCH_OF(bare_fwrite, libc_fwrite(bytes, 1, sizeof bytes, w->stream) == sizeof bytes)
BATCH_OF(unwind, unw_backtrace((void**)buffer, STACK_DEPTH) == STACK_DEPTH)
BATCH_OF(nothing, 1)
BATCH_OF(untrapped, raw(SYS_getppid, 0, 0, 0) > 0)
#ifdef WITH_PAPI
BATCH_OF(papi_read, PAPI_read(w->event_set, (long long*)buffer) == PAPI_OK)
#endif

static int map_and_unmap(struct worker* w, typeof(mmap) map, typeof(munmap) unmap) {
    enum { size = 64 << 10 };
    volatile char* memory = map(NULL, size, PROT_READ, MAP_SHARED, w->fd, 0);
    return memory != MAP_FAILED && memory[0] + 256 != 0 && unmap((void*)memory, size) == 0;
}

BATCH_OF(replaced_munmap, map_and_unmap(w, mmap, munmap))
BATCH_OF(bare_munmap, map_and_unmap(w, libc_mmap, libc_munmap))

#ifdef WITH_LIBURING
static typeof(io_uring_submit_and_wait)* bare_submit;

/* A batch's calls take turns to submit what they have prepared. */
static int ring_read(struct worker* w, struct io_uring* ring, typeof(bare_submit) submit, int call, int depth,
                     int vectored) {
    const struct iovec byte = {w->block, 1};
    struct io_uring_sqe* request = io_uring_get_sqe(ring);
    if (vectored)
        io_uring_prep_readv(request, w->fd, &byte, 1, call);
    else
        io_uring_prep_read(request, w->fd, w->block, 1, call);
    request->user_data = call;
    if (call % depth != depth - 1)
        return 1;
    const int submitted = submit(ring, depth);
    io_uring_cq_advance(ring, depth);
    return submitted == depth;
}

#define RING_BATCHES(name, ...)                                                                                        \
    BATCH_OF(name, ring_read(w, &w->ring, io_uring_submit_and_wait, i, __VA_ARGS__))                                   \
    BATCH_OF(bare_##name, ring_read(w, &w->bare_ring, bare_submit, i, __VA_ARGS__))
RING_BATCHES(one_in_ring, 1, 0)
RING_BATCHES(eight_in_ring, 8, 0)
RING_BATCHES(vector_in_ring, 1, 1)
#endif

/* Gives a batch more frames above it than a stack takes. */
__attribute__((noinline)) static void descend(int frames, void (*batch)(struct worker*), struct worker* w) {
    if (frames == 0)
        batch(w);
    else
        descend(frames - 1, batch, w);
    __asm__ volatile(""); /* no tail call */
}

static const struct bench_case cases[] = {
    {"read", replaced_read, bare_read, ROUNDS},
    {"write", replaced_write, bare_write, ROUNDS},
    {"varied_read", varied_read, bare_varied_read, ROUNDS},
    {"varied_write", varied_write, bare_varied_write, ROUNDS},
    {"pread", replaced_pread, bare_pread, ROUNDS / 3},
    {"pwrite", replaced_pwrite, bare_pwrite, ROUNDS / 3},
    {"round_read", round_read, bare_round_read, ROUNDS},
    {"round_write", round_write, bare_round_write, ROUNDS},
    {"open", replaced_open, bare_open, ROUNDS / 5},
    {"absolute_open", absolute_open, bare_absolute_open, ROUNDS / 5},
    {"first_open", replaced_first_open, bare_first_open, 5}, /* within Darshan's 1,024 records */
    {"stat", replaced_stat, bare_stat, ROUNDS / 5},
    {"fwrite", replaced_fwrite, bare_fwrite, ROUNDS},
    {"munmap", replaced_munmap, bare_munmap, ROUNDS / 25},
#ifdef WITH_LIBURING
    {"ring_read", one_in_ring, bare_one_in_ring, ROUNDS},
    {"ring_reads", eight_in_ring, bare_eight_in_ring, ROUNDS},
    {"ring_readv", vector_in_ring, bare_vector_in_ring, ROUNDS},
#endif
    {"unwind", unwind, nothing, ROUNDS},
    {"trapped", replaced_read, bare_read, ROUNDS / 50},
    {"untrapped", untrapped, untrapped, ROUNDS / 5},
#ifdef WITH_PAPI
    {"papi_read", papi_read, nothing, ROUNDS},
#endif
};

static double ns_per_call(void (*batch)(struct worker*), struct worker* w) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    descend(STACK_DEPTH, batch, w);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / BATCH;
}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median(double* values, int count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

static void start_counting(struct worker* w) {
#ifdef WITH_PAPI
    const char* events[] = {"READ_CALLS", "WRITE_CALLS", "READ_BYTES", "READ_USEC"};
    w->event_set = PAPI_NULL;
    check(PAPI_create_eventset(&w->event_set) == PAPI_OK);
    for (int i = 0; i < 4; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s:::%s", getenv("COMPONENT"), events[i]);
        check(PAPI_add_named_event(w->event_set, name) == PAPI_OK);
    }
    check(printf(" ") == 1); /* as in a real program, a stream is in use */
    check(PAPI_start(w->event_set) == PAPI_OK);
#endif
    (void)w;
}

static long long calls_counted(const struct worker* w) {
#ifdef WITH_PAPI
    long long values[4];
    check(PAPI_stop(w->event_set, values) == PAPI_OK);
    return values[0] + values[1];
#else
    uint64_t (*floor_calls)(void) = dlsym(RTLD_DEFAULT, "floor_calls");
    (void)w;
    return floor_calls ? (long long)floor_calls() : -1;
#endif
}

static int open_numbered(int number) {
    char name[256];
    snprintf(name, sizeof name, "%s.%d", path, number);
    const int fd = open(name, O_RDWR);
    check(fd >= 0);
    return fd;
}

/* Varying sizes would run past the file's end. */
static void rewind_if_past(int fd, long limit) {
    if (raw(SYS_lseek, fd, 0, SEEK_CUR) > limit)
        check(lseek(fd, 0, SEEK_SET) == 0);
}

static void* work(void* argument) {
    struct worker* w = argument;
    double bare[ROUNDS], added[ROUNDS];
    /* Threads that wrote one file would mostly wait for its lock in the kernel. */
    w->fd = w->number == 0 ? open(path, O_RDWR) : open_numbered(w->number);
    const int many = strncmp(chosen->name, "round_", 6) == 0 ? MANY_FILES : 0;
    for (int file = 0; file < many; file++)
        w->many[file] = open_numbered(file);
    w->stream = fopen(path, "r+");
    /* Large enough that the timed calls stay inside the buffer. */
    check(w->fd >= 0 && w->stream && setvbuf(w->stream, malloc(1 << 24), _IOFBF, 1 << 24) == 0);
#ifdef WITH_LIBURING
    check(io_uring_queue_init(8, &w->ring, 0) == 0 && io_uring_queue_init(8, &w->bare_ring, 0) == 0);
    bare_submit = dlsym(dlopen("liburing.so.2", RTLD_NOW), "io_uring_submit_and_wait");
#endif
    start_counting(w);
    pthread_barrier_wait(&together);
    for (int round = 0; round < chosen->rounds; round++) {
        rewind_if_past(w->fd, 1 << 20);
        for (int file = 0; file < many; file++)
            rewind_if_past(w->many[file], 1 << 16);
        bare[round] = ns_per_call(chosen->bare, w);
        added[round] = ns_per_call(chosen->replaced, w) - bare[round];
    }
    w->counted = calls_counted(w);
    w->bare_ns = median(bare, chosen->rounds);
    w->added_ns = median(added, chosen->rounds);
    return NULL;
}

int main(int argc, char** argv) {
    static struct worker workers[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    const int count = argc == 4 ? atoi(argv[2]) : 0;
    for (size_t i = 0; count > 0 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            chosen = &cases[i];
    if (!chosen || count > MOST_THREADS) {
        fputs("usage: calls CASE THREADS FILE\n", stderr);
        return 2;
    }
    path = argv[3];
    check((absolute_path = realpath(path, NULL)) != NULL);
    libc_fwrite = dlsym(dlopen("libc.so.6", RTLD_NOW), "fwrite");
    libc_mmap = dlsym(dlopen("libc.so.6", RTLD_NOW), "mmap");
    libc_munmap = dlsym(dlopen("libc.so.6", RTLD_NOW), "munmap");
    if (chosen->replaced == unwind)
        check((unw_backtrace = dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace")) != NULL);
#ifdef WITH_PAPI
    check(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT && count == 1);
#endif
    pthread_barrier_init(&together, NULL, count);
    for (int i = 1; i < count; i++) {
        workers[i].number = i;
        check(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    }
    work(&workers[0]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);

    struct worker sum = {0};
    for (int i = 0; i < count; i++) {
        sum.bare_ns += workers[i].bare_ns / count;
        sum.added_ns += workers[i].added_ns / count;
        sum.counted = workers[i].counted < 0 ? -1 : sum.counted + workers[i].counted;
    }
    printf("%f %f %d %lld\n", sum.bare_ns, sum.added_ns, count * chosen->rounds * BATCH, sum.counted);
    return 0;
}
