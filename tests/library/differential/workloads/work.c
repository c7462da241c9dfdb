// Threads write files, a child writes to a pipe, and both end up in the file "result". An argument then names a fault
// for a sanitizer to find. The child is this same program, so that a chroot needs to hold nothing else.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, LINES = 1000, BLOCK = 64 };

static void require(int holds, const char* what) {
    if (!holds) {
        perror(what);
        exit(99);
    }
}

static void print_lines(FILE* file, const char* label) {
    for (int line = 0; line < LINES; ++line)
        fprintf(file, "%s %d\n", label, line);
}

static void* write_part(void* name) {
    FILE* file = fopen(name, "w");
    require(file != NULL, name);
    print_lines(file, name);
    require(fclose(file) == 0, name);
    return NULL;
}

static int copy_lines(FILE* from, FILE* to) {
    require(from != NULL, "opening a file to copy");
    char line[BLOCK] = "";
    int count = 0;
    for (; fgets(line, sizeof line, from) != NULL; ++count)
        fputs(line, to);
    fclose(from);
    return count;
}

static int copy_from_threads(FILE* result) {
    static char names[THREADS][8] = {"part0", "part1", "part2", "part3"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; ++i)
        require(pthread_create(&threads[i], NULL, write_part, names[i]) == 0, "pthread_create");
    for (int i = 0; i < THREADS; ++i)
        pthread_join(threads[i], NULL);
    int count = 0;
    for (int i = 0; i < THREADS; ++i)
        count += copy_lines(fopen(names[i], "r"), result);
    return count;
}

static int copy_from_child(const char* program, FILE* result) {
    int ends[2];
    require(pipe(ends) == 0 && fflush(result) == 0, "pipe");
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl(program, program, "child", (char*)NULL);
        _exit(127);
    }
    close(ends[1]);
    const int count = copy_lines(fdopen(ends[0], "r"), result);
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0, "the child");
    return count;
}

static volatile int contested;
static atomic_int has_written;

// A relaxed flag fixes the order of the two writes, and ThreadSanitizer does not take it for synchronisation.
static void* write_first(void* unused) {
    contested = 1;
    atomic_store_explicit(&has_written, 1, memory_order_relaxed);
    return unused;
}

static void race(void) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, write_first, NULL) == 0, "pthread_create");
    while (!atomic_load_explicit(&has_written, memory_order_relaxed))
        sched_yield();
    contested = 2;
    pthread_join(thread, NULL);
}

static char* volatile block;

static void* lose_block(void* unused) {
    block = malloc(BLOCK);
    block = NULL;
    return unused;
}

// The stack of an ended thread is not searched, so no stale copy of the pointer can hide the leak.
static void leak(void) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, lose_block, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

static void commit_fault(const char* fault) {
    block = malloc(BLOCK);
    if (strcmp(fault, "overflow") == 0)
        block[BLOCK] = 1;
    if (strcmp(fault, "uninitialized") == 0 && block[1] == 1)
        puts("the byte is 1");
    free(block);
    if (strcmp(fault, "race") == 0)
        race();
    if (strcmp(fault, "leak") == 0)
        leak();
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "child") == 0) {
        print_lines(stdout, "child");
        return 0;
    }
    FILE* result = fopen("result", "w");
    require(result != NULL, "result");
    const int from_threads = copy_from_threads(result);
    const int from_child = copy_from_child(argv[0], result);
    require(fclose(result) == 0, "result");
    printf("%d lines from the threads, %d from the child\n", from_threads, from_child);
    // A sanitizer ends the program without flushing its streams.
    fflush(stdout);
    if (argc > 1)
        commit_fault(argv[1]);
    return 0;
}
