// Threads that are cancelled in or before a call. Each must end where it would without the monitor.
#include "workload_threads.h"

#include <limits.h>
#include <sys/stat.h>

static int pipe_ends[2];
static pthread_barrier_t barrier;

// Cancellation acts at the read, whether it arrives before or during the call.
static void* read_forever(void* stream) {
    char byte;
    pthread_cleanup_push(clean_up, NULL);
    pthread_barrier_wait(&barrier);
    EXPECT((stream ? fgetc(stream) : read(pipe_ends[0], &byte, 1)) == INT_MAX);
    pthread_cleanup_pop(0);
    return NULL;
}

static void* seek_while_cancelled(void* unused) {
    pthread_cancel(pthread_self());
    struct stat status;
    EXPECT(lseek(shared_fd, 0, SEEK_CUR) >= 0 && stat("/etc/passwd", &status) == 0);
    return unused;
}

static void on_pipes(void) {
    EXPECT(pipe(pipe_ends) == 0 && pthread_barrier_init(&barrier, NULL, 2) == 0);
    shared_fd = create("file");
    FILE* stream = fdopen(pipe_ends[0], "r");
    for (int round = 0; round < 10; ++round) {
        const pthread_t thread = start_thread(read_forever, round % 2 ? stream : NULL);
        pthread_barrier_wait(&barrier);
        EXPECT(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
    }
    EXPECT(join(start_thread(seek_while_cancelled, NULL)) != PTHREAD_CANCELED);
    EXPECT(fclose(stream) == 0);
}

// The fourth write is never made.
static void* write_while_cancelled(void* unused) {
    put(shared_fd, 10);
    put(shared_fd, 10);
    EXPECT(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL) == 0 && pthread_cancel(pthread_self()) == 0);
    put(shared_fd, 10);
    EXPECT(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL) == 0);
    put(shared_fd, 10);
    return unused;
}

static void* read_again_and_again(void* unused) {
    char byte;
    EXPECT(pread(shared_fd, &byte, 1, 0) == 1);
    pthread_barrier_wait(&barrier);
    while (pread(shared_fd, &byte, 1, 0) == 1) {
    }
    return unused;
}

static void cancel_reader(void* (*reader)(void*)) {
    const pthread_t thread = start_thread(reader, NULL);
    pthread_barrier_wait(&barrier);
    usleep(20000);
    EXPECT(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
}

static void on_files(void) {
    EXPECT(pthread_barrier_init(&barrier, NULL, 2) == 0 && (shared_fd = open("file", O_RDWR | O_CREAT, 0600)) >= 0);
    EXPECT(join(start_thread(write_while_cancelled, NULL)) == PTHREAD_CANCELED && lseek(shared_fd, 0, SEEK_END) == 30);
    cancel_reader(read_again_and_again);

    // A named pipe lies on the same file system, and here takes the number of a descriptor that was on the file.
    char byte;
    pipe_ends[0] = open("file", O_RDONLY);
    EXPECT(read(pipe_ends[0], &byte, 1) == 1 && mkfifo("fifo", 0600) == 0);
    EXPECT(dup2(open("fifo", O_RDWR), pipe_ends[0]) == pipe_ends[0]);
    put(pipe_ends[0], 1);
    EXPECT(read(pipe_ends[0], &byte, 1) == 1);
    cancel_reader(read_forever);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(on_pipes), SCENARIO(on_files)};
    return perform(argv, all, COUNT(all));
}
