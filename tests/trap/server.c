/* Runs until its input ends, and fails if any call is disturbed. Usage: server [busy|undumpable|cat]
   Each 'w' of the input writes 100 bytes to "log" and reads 10 of "table"; each 'f' has a child write "child". */
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { workers = 4 };
static atomic_bool finished;
static _Thread_local volatile sig_atomic_t handled;

static void on_signal(int signal) {
    (void)signal;
    handled++;
}

static void* do_nothing(void* unused) {
    return unused;
}

/* Counts up in its own file, through a pipe, with a signal, a new thread and a short sleep at each step. */
static void* count_up(void* name) {
    const int fd = create(name);
    int ends[2];
    MUST(pipe(ends) == 0);
    int step = 0;
    do {
        int echoed = -1;
        MUST(write(ends[1], &step, sizeof step) == sizeof step);
        MUST(read(ends[0], &echoed, sizeof echoed) == sizeof echoed);
        MUST(dprintf(fd, "%d\n", echoed) > 0);
        MUST(raise(SIGUSR1) == 0 && handled == ++step);
        pthread_t passing;
        MUST(pthread_create(&passing, NULL, do_nothing, NULL) == 0 && pthread_join(passing, NULL) == 0);
        MUST(usleep(200) == 0);
    } while (!finished);
    MUST(dprintf(fd, "%d steps\n", step) > 0);
    return NULL;
}

static void serve(void) {
    const int log = create("log");
    const int table = create("table");
    write_pieces(log, 1, 1000);
    MUST(ftruncate(table, 10000) == 0 && lseek(table, 5000, SEEK_SET) == 5000);
    struct epoll_event event = {.events = EPOLLIN};
    const int input = epoll_create1(0);
    MUST(epoll_ctl(input, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);

    dprintf(STDOUT_FILENO, "%d ready\n", getpid());
    for (int served = 1;; served++) {
        char bytes[10];
        MUST(epoll_wait(input, &event, 1, -1) == 1);
        if (read(STDIN_FILENO, bytes, 1) != 1)
            return;
        if (bytes[0] == 'w') {
            write_pieces(log, 1, 100);
            MUST(read(table, bytes, sizeof bytes) == sizeof bytes);
        } else if (fork() == 0) {
            write_pieces(create("child"), 1, 33);
            _exit(0);
        } else {
            MUST(wait(NULL) > 0);
        }
        dprintf(STDOUT_FILENO, "served %d\n", served);
    }
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    /* Under Yama, only ancestors could attach otherwise. This names the test, and so admits what the test starts. */
    prctl(PR_SET_PTRACER, getppid());
    if (strcmp(mode, "undumpable") == 0)
        MUST(prctl(PR_SET_DUMPABLE, 0) == 0);
    if (strcmp(mode, "cat") == 0)
        MUST(execlp("cat", "cat", NULL) == 0);
    signal(SIGUSR1, on_signal);

    char* names[workers] = {"count-0", "count-1", "count-2", "count-3"};
    pthread_t threads[workers];
    const int started = strcmp(mode, "busy") == 0 ? workers : 0;
    for (int index = 0; index < started; index++)
        MUST(pthread_create(&threads[index], NULL, count_up, names[index]) == 0);
    serve();
    finished = 1;
    for (int index = 0; index < started; index++)
        pthread_join(threads[index], NULL);
    return 0;
}
