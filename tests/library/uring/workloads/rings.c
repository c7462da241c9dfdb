// Requests of io_uring. The file "input" has 100,000 bytes, and "other" has 1,000.
#include "workload.h"

#include <liburing.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

static struct io_uring ring;
static char buffer[8192];
static uint64_t last_key;

static void set_up(unsigned entries, unsigned flags) {
    EXPECT(io_uring_queue_init(entries, &ring, flags) == 0);
}

static struct io_uring_sqe* latest;

static struct io_uring_sqe* next(void) {
    EXPECT((latest = io_uring_get_sqe(&ring)) != NULL);
    return latest;
}

// Each request gets its own user_data, unless the scenario changes that.
#define REQUEST(kind, flags_, ...)                                                                                     \
    (io_uring_prep_##kind(next(), __VA_ARGS__), latest->flags |= (flags_), latest->user_data = ++last_key)

// Returns the sum of the results.
static long reap(int count) {
    long sum = 0;
    for (struct io_uring_cqe* completion = NULL; count > 0; count--) {
        EXPECT(io_uring_wait_cqe(&ring, &completion) == 0);
        sum += completion->res;
        io_uring_cqe_seen(&ring, completion);
    }
    return sum;
}

static long run(int count) {
    EXPECT(io_uring_submit(&ring) >= 0);
    return reap(count);
}

static int existing(const char* path) {
    const int fd = open(path, O_RDONLY);
    EXPECT(fd >= 0);
    return fd;
}

static void transfers_with(unsigned flags) {
    set_up(8, flags);
    const int in = existing("input"), out = create("output");
    // The last of these 25 reads is short.
    for (long offset = 0; offset < 100000; offset += 5L * 4096) {
        for (long piece = 0; piece < 5; piece++)
            REQUEST(read, 0, in, buffer, 4096, offset + piece * 4096);
        EXPECT(run(5) > 0);
    }
    const struct iovec parts[] = {{buffer, 100}, {buffer, 200}};
    REQUEST(writev, 0, out, parts, 2, 5000);
    REQUEST(write, 0, in, buffer, 10, 0);
    EXPECT(run(2) == 300 - EBADF);
    REQUEST(fsync, 0, out, 0);
    EXPECT(run(1) == 0);
    io_uring_queue_exit(&ring);
}

static void transfers(void) {
    transfers_with(0);
}

static void large_entries(void) {
    transfers_with(IORING_SETUP_SQE128 | IORING_SETUP_CQE32);
}

static void polled(void) {
    transfers_with(IORING_SETUP_SQPOLL);
}

static void position(void) {
    set_up(4, 0);
    const int in = existing("input");
    EXPECT(read(in, buffer, 10) == 10);
    REQUEST(read, 0, in, buffer, 100, -1);
    EXPECT(run(1) == 100 && read(in, buffer, 10) == 10);
}

static void registered(void) {
    set_up(8, 0);
    const int files[] = {existing("input"), -1}, other = existing("other");
    EXPECT(io_uring_register_ring_fd(&ring) == 1 && io_uring_register_files(&ring, files, 2) == 0 &&
           close(files[0]) == 0);
    REQUEST(read, IOSQE_FIXED_FILE, 0, buffer, 111, 0);
    EXPECT(run(1) == 111 && io_uring_register_files_update(&ring, 0, &other, 1) == 1);
    REQUEST(read, IOSQE_FIXED_FILE, 0, buffer, 222, 0);
    EXPECT(run(1) == 222);
    REQUEST(openat_direct, IOSQE_IO_LINK, AT_FDCWD, "output", O_WRONLY | O_CREAT, 0600, 0);
    REQUEST(write, IOSQE_FIXED_FILE | IOSQE_IO_LINK, 0, buffer, 333, 0);
    REQUEST(close_direct, 0, 0);
    EXPECT(run(3) == 333);
}

// Each pair shares its user_data. The last read is short, which cancels its write.
static void linked(void) {
    set_up(8, 0);
    const int in = existing("other"), out = create("output");
    for (long offset = 0; offset < 1000; offset += 300) {
        REQUEST(read, IOSQE_IO_LINK, in, buffer, 300, offset);
        --last_key;
        REQUEST(write, 0, out, buffer, 300, offset);
    }
    EXPECT(run(8) == 1000 + 900 - ECANCELED);
}

static void metadata(void) {
    set_up(4, 0);
    char name[] = "made";
    REQUEST(openat, IOSQE_ASYNC, AT_FDCWD, name, O_WRONLY | O_CREAT, 0640);
    EXPECT(io_uring_submit(&ring) == 1);
    name[0] = 'X';
    const int fd = (int)reap(1);
    struct statx status;
    put(fd, 7);
    REQUEST(close, IOSQE_IO_LINK, fd);
    REQUEST(statx, IOSQE_IO_LINK, AT_FDCWD, "made", 0, STATX_BASIC_STATS, &status);
    REQUEST(renameat, IOSQE_IO_LINK, AT_FDCWD, "made", AT_FDCWD, "moved", 0);
    REQUEST(unlinkat, 0, AT_FDCWD, "other", 0);
    EXPECT(io_uring_submit_and_wait(&ring, 4) == 4 && reap(4) == 0);
    REQUEST(openat, 0, AT_FDCWD, (char*)8, O_RDONLY, 0);
    EXPECT(run(1) == -EFAULT);
    REQUEST(readv, 0, existing("input"), (struct iovec*)8, 2, 0);
    EXPECT(run(1) == -EFAULT);
}

static void sockets(void) {
    set_up(4, 0);
    int pair[2], ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && pipe(ends) == 0);
    REQUEST(recv, 0, pair[0], buffer, 100, 0);
    REQUEST(send, 0, pair[1], buffer, 40, 0);
    REQUEST(splice, 0, existing("input"), 500, ends[1], -1, 50, 0);
    EXPECT(run(3) == 130);
    // This one is still waiting at the end, and has moved nothing.
    REQUEST(recv, 0, pair[0], buffer, 100, 0);
    EXPECT(io_uring_submit(&ring) == 1);
}

static void multishot(void) {
    set_up(32, 0);
    int pair[2];
    EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    REQUEST(provide_buffers, 0, buffer, 512, 16, 1, 0);
    run(1);
    struct msghdr message = {.msg_namelen = 128};
    REQUEST(recvmsg_multishot, IOSQE_BUFFER_SELECT, pair[0], &message, 0);
    latest->buf_group = 1;
    EXPECT(io_uring_submit(&ring) == 1);
    for (int turn = 0; turn < 10; turn++) {
        put(pair[1], 10);
        EXPECT(reap(1) > 10);
    }
    io_uring_queue_exit(&ring);
}

// The result is taken without a call.
static void killed(void) {
    set_up(4, 0);
    int ends[2];
    EXPECT(pipe(ends) == 0);
    REQUEST(read, 0, ends[0], buffer, 10, 0);
    EXPECT(io_uring_submit(&ring) == 1);
    put(ends[1], 10);
    while (io_uring_cq_ready(&ring) == 0)
        usleep(100);
    raise(SIGKILL);
}

static void* reap_all(void* turns) {
    for (int turn = 0; turn < 5000; turn++) {
        EXPECT(reap(4) == 4L * 10);
        __atomic_store_n((int*)turns, turn + 1, __ATOMIC_RELEASE);
    }
    return NULL;
}

static void two_threads(void) {
    set_up(16, 0);
    pthread_t reaper;
    int reaped = 0;
    const int in = existing("input");
    EXPECT(pthread_create(&reaper, NULL, reap_all, &reaped) == 0);
    for (int turn = 0; turn < 5000; turn++) {
        while (turn - __atomic_load_n(&reaped, __ATOMIC_ACQUIRE) > 3)
            sched_yield();
        for (int piece = 0; piece < 4; piece++)
            REQUEST(read, 0, in, buffer, 10, 0);
        EXPECT(io_uring_submit(&ring) == 4);
    }
    pthread_join(reaper, NULL);
}

// The program sleeps while its request is under way, and then waits for a timer.
static void overlap(void) {
    set_up(4, 0);
    struct __kernel_timespec time = {.tv_nsec = 300000000};
    REQUEST(read, IOSQE_ASYNC, existing("input"), buffer, 10, 0);
    EXPECT(io_uring_submit(&ring) == 1 && usleep(300000) == 0 && reap(1) == 10);
    REQUEST(timeout, 0, &time, 0, 0);
    EXPECT(run(1) == -ETIME);
}

static void same_key_on(const char* second_file, int writes) {
    set_up(4, 0);
    REQUEST(read, 0, existing("input"), buffer, 100, 0);
    --last_key;
    if (writes)
        REQUEST(write, 0, create(second_file), buffer, 100, 100);
    else
        REQUEST(read, 0, existing(second_file), buffer, 100, 100);
    EXPECT(run(2) == 200);
}

static void same_key_same_file(void) {
    same_key_on("input", 0);
}

static void same_key_two_files(void) {
    same_key_on("other", 0);
}

static void same_key_two_directions(void) {
    same_key_on("output", 1);
}

static void no_result(void) {
    set_up(4, 0);
    REQUEST(read, IOSQE_CQE_SKIP_SUCCESS, existing("input"), buffer, 100, 0);
    EXPECT(run(0) == 0);
}

static void unknown_request(void) {
    set_up(4, 0);
    REQUEST(read, 0, existing("input"), buffer, 100, 0);
    latest->opcode = 250;
    EXPECT(run(1) == -EINVAL);
}

// Sixteen reads complete one after another with no call on the ring, whose completions have room for four.
static void overrun(void) {
    set_up(2, 0);
    int ends[16][2];
    for (int index = 0; index < 16; index++) {
        EXPECT(pipe(ends[index]) == 0);
        REQUEST(read, 0, ends[index][0], buffer, 1, 0);
        EXPECT(io_uring_submit(&ring) == 1);
    }
    for (int index = 0; index < 16; index++) {
        put(ends[index][1], 1);
        while (io_uring_cq_ready(&ring) == 0)
            usleep(100);
        io_uring_cq_advance(&ring, 1);
    }
    io_uring_queue_exit(&ring);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(transfers),
                                   SCENARIO(large_entries),
                                   SCENARIO(polled),
                                   SCENARIO(position),
                                   SCENARIO(registered),
                                   SCENARIO(linked),
                                   SCENARIO(metadata),
                                   SCENARIO(sockets),
                                   SCENARIO(multishot),
                                   SCENARIO(killed),
                                   SCENARIO(two_threads),
                                   SCENARIO(overlap),
                                   SCENARIO(same_key_same_file),
                                   SCENARIO(same_key_two_files),
                                   SCENARIO(same_key_two_directions),
                                   SCENARIO(no_result),
                                   SCENARIO(unknown_request),
                                   SCENARIO(overrun)};
    return perform(argv, all, COUNT(all));
}
