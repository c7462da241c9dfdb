/* A process to be watched, which obeys one letter at a time. It answers by making its output file one byte longer,
   since a write would be counted.
     w  write 100 bytes to target.dat        t  have a second thread write 7 bytes there        x  exec itself */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char data[100];
static int file;
static sem_t asked, done;

static void expect(int holds) {
    if (!holds)
        abort();
}

static void answer(void) {
    expect(ftruncate(STDOUT_FILENO, lseek(STDOUT_FILENO, 0, SEEK_END) + 1) == 0);
}

static void await(sem_t* semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static void* second_thread(void* unused) {
    for (;;) {
        await(&asked);
        expect(write(file, data, 7) == 7);
        sem_post(&done);
    }
    return unused;
}

int main(int argc, char** argv) {
    (void)argc;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* where Yama would allow only ancestors */
    file = open("target.dat", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    sem_init(&asked, 0, 0);
    sem_init(&done, 0, 0);
    pthread_t thread;
    expect(pthread_create(&thread, NULL, second_thread, NULL) == 0);
    answer();
    for (char order = 0; read(STDIN_FILENO, &order, 1) == 1; answer()) {
        if (order == 'w') {
            expect(write(file, data, 100) == 100);
        } else if (order == 't') {
            sem_post(&asked);
            await(&done);
        } else {
            expect(execv(argv[0], argv) == 0);
        }
    }
    return 0;
}
