/* Usage: known_bytes alone, family, ring, or write FILE */
#include "workload.h"

#include <linux/aio_abi.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char* program;

static void write_and_read_back(void) {
    char buffer[4096];
    const int fd = create("data");
    write_pieces(fd, 100, 1000);
    MUST(lseek(fd, 0, SEEK_SET) == 0);
    while (read(fd, buffer, sizeof buffer) > 0) {
    }
    MUST(close(fd) == 0);
}

static void* write_in_thread(void* fd) {
    write_pieces(*(int*)fd, 50, 100);
    return NULL;
}

static void* exec_in_thread(void* unused) {
    execl(program, program, "write", "execed", NULL);
    return unused;
}

static void await_success(pid_t child) {
    int status = 0;
    MUST(waitpid(child, &status, 0) == child && status == 0);
}

static void run_family(void) {
    pthread_t threads[4];
    int fd = create("threads");
    for (int index = 0; index < 4; index++)
        MUST(pthread_create(&threads[index], NULL, write_in_thread, &fd) == 0);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);

    fd = create("forked");
    write_pieces(fd, 1, 100);
    pid_t child = fork();
    if (child == 0) {
        write_pieces(fd, 1, 10);
        _exit(0);
    }
    await_success(child);
    write_pieces(fd, 1, 1);

    MUST(posix_spawn(&child, program, NULL, NULL, (char*[]){program, "write", "spawned", NULL}, environ) == 0);
    await_success(child);

    MUST(pthread_create(&threads[0], NULL, exec_in_thread, NULL) == 0);
    pthread_join(threads[0], NULL);
    give_up("exec replaces the program");
}

enum { BATCH = 2000 };

/* One control block serves for all, since the kernel copies it. */
static void submit_batch(aio_context_t context, int fd) {
    struct iocb block = {
        .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = fd, .aio_buf = (uintptr_t)program, .aio_nbytes = 1};
    struct iocb* list[BATCH];
    for (int request = 0; request < BATCH; request++)
        list[request] = &block;
    MUST(syscall(SYS_io_submit, context, BATCH, list) == BATCH);
}

/* Collects one batch of writes in the usual way, and takes the results of 70 straight from the kernel's ring. */
static void reap_from_ring(void) {
    static struct io_event events[BATCH];
    struct ring {
        unsigned id, size, head, tail;
    } volatile* ring = NULL;
    const int fd = create("data");
    MUST(syscall(SYS_io_setup, BATCH, &ring) == 0);
    submit_batch((aio_context_t)ring, fd);
    MUST(syscall(SYS_io_getevents, ring, BATCH, BATCH, events, NULL) == BATCH);
    for (int batch = 0; batch < 70; batch++) {
        submit_batch((aio_context_t)ring, fd);
        while ((ring->tail + ring->size - ring->head) % ring->size != BATCH) {
        }
        ring->head = ring->tail;
    }
}

int main(int argc, char** argv) {
    MUST(argc >= 2);
    program = argv[0];
    if (strcmp(argv[1], "alone") == 0)
        write_and_read_back();
    else if (strcmp(argv[1], "family") == 0)
        run_family();
    else if (strcmp(argv[1], "ring") == 0)
        reap_from_ring();
    else
        write_pieces(create(argv[2]), 3, 7);
    return 0;
}
