/* Linked into another program, this gets its reads and writes patched before `main`. If the variable SIGNALS is not
 * empty, a second thread then keeps sending signals to the first. */
#include "workload.h"

#include <pthread.h>
#include <signal.h>

static pthread_t first_thread;

static void ignore(int signal) {
    (void)signal;
}

static void* send_signals(void* unused) {
    while (pthread_kill(first_thread, SIGUSR1) == 0)
        usleep(100);
    return unused;
}

__attribute__((constructor)) static void warm_up(void) {
    const char* signals = getenv("SIGNALS");
    pthread_t sender;
    first_thread = pthread_self();
    if (signals && signals[0])
        MUST(signal(SIGUSR1, ignore) != SIG_ERR && pthread_create(&sender, NULL, send_signals, NULL) == 0);
    char byte = 0;
    const int fd = create("warm-up");
    for (int round = 0; round < 50; round++)
        MUST(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 0 && pread(fd, &byte, 1, 0) == 1 &&
             pwrite(fd, &byte, 1, 0) == 1);
    close(fd);
}
