// One thread stays inside dl_iterate_phdr, and so holds the loader's lock, while another exits or forks.
#include "library/run/workloads/workload.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>

static sem_t is_inside;

static int stay(struct dl_phdr_info* object, size_t size, void* unused) {
    (void)object, (void)size, (void)unused;
    sem_post(&is_inside);
    return pause();
}

static void* hold_lock(void* unused) {
    dl_iterate_phdr(stay, unused);
    return NULL;
}

static void exits(void) {
    pthread_t holder = 0;
    EXPECT(sem_init(&is_inside, 0, 0) == 0 && pthread_create(&holder, NULL, hold_lock, NULL) == 0);
    EXPECT(sem_wait(&is_inside) == 0);
    alarm(20);
}

static void in_child(void (*act)(void)) {
    exits();
    const pid_t child = fork();
    if (child == 0) {
        alarm(10);
        act();
        exit(0);
    }
    await_success(child);
}

static void write_file(void) {
    write_new_file("file", 4);
}

static void probe(void) {
    EXPECT(!dlsym(RTLD_DEFAULT, "MPI_Init") && dlsym(RTLD_DEFAULT, "read"));
}

static void child_exits(void) {
    in_child(write_file);
}

static void child_probes(void) {
    in_child(probe);
}

int main(int count, char** arguments) {
    (void)count;
    const struct Scenario scenarios[] = {SCENARIO(exits), SCENARIO(child_exits), SCENARIO(child_probes)};
    return perform(arguments, scenarios, COUNT(scenarios));
}
