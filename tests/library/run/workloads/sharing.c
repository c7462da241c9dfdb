// Programs that share a buffer, a position, a table entry or a process group with something else.
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

static const char line[] = "123456789\n";

static void becomes_line_buffered(void) {
    EXPECT(fwrite("one\n", 1, 4, stdout) == 4 && fflush(stdout) == 0);
    setlinebuf(stdout);
    EXPECT(fwrite("two\n", 1, 4, stdout) == 4 && write(STDOUT_FILENO, "three\n", 6) == 6);
}

static void* reopen_often(void* name) {
    for (int round = 0; round < 10000; ++round) {
        FILE* stream = fopen(name, "a");
        EXPECT(stream && fputs(line, stream) >= 0 && fclose(stream) == 0);
    }
    return NULL;
}

static void reopens_in_threads(void) {
    char* names[] = {"0", "1", "2", "3", "4", "5", "6", "7"};
    pthread_t threads[COUNT(names)];
    for (size_t index = 0; index < COUNT(names); ++index)
        EXPECT(pthread_create(&threads[index], NULL, reopen_often, names[index]) == 0);
    for (size_t index = 0; index < COUNT(names); ++index)
        EXPECT(pthread_join(threads[index], NULL) == 0);
}

static void alternates_streams(void) {
    for (int round = 0; round < 100; ++round)
        EXPECT(fputs(line, stderr) >= 0 && fputs(line, stdout) >= 0 && fflush(stdout) == 0);
}

// The buffer has read ahead to the end when the write comes.
static void updates_in_place(void) {
    char text[10];
    FILE* stream = fopen("file", "r+");
    EXPECT(stream && fread(text, 1, 10, stream) == 10 && fseek(stream, 20, SEEK_SET) == 0);
    EXPECT(fread(text, 1, 10, stream) == 10 && fseek(stream, 100, SEEK_SET) == 0);
    EXPECT(fputs(line, stream) >= 0 && fclose(stream) == 0);
}

static void* use_many_names(void* finished) {
    char name[32];
    for (int number = 0; number < 20000; ++number) {
        snprintf(name, sizeof name, "name%d", number);
        EXPECT(link("other", name) == 0 && stat(name, &(struct stat){0}) == 0);
    }
    __atomic_store_n((int*)finished, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

// Takes the lowest free number again and again, while the other thread makes the recording grow.
static void takes_the_free_descriptor(void) {
    int finished = 0;
    pthread_t thread;
    const int own = create("own");
    const int lowest_free = create("other");
    EXPECT(close(lowest_free) == 0 && pthread_create(&thread, NULL, use_many_names, &finished) == 0);
    while (!__atomic_load_n(&finished, __ATOMIC_SEQ_CST))
        EXPECT(dup2(own, lowest_free) == lowest_free && close(lowest_free) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
}

// Real-time signals queue, so a second copy cannot hide. They arrive in the order of their numbers.
static void counts_signals(void) {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGRTMIN);
    sigaddset(&awaited, SIGRTMIN + 1);
    EXPECT(sigprocmask(SIG_BLOCK, &awaited, NULL) == 0 && puts("ready") >= 0 && fflush(stdout) == 0);
    int count = 0;
    while (sigwaitinfo(&awaited, NULL) == SIGRTMIN)
        ++count;
    printf("%d\n", count);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(becomes_line_buffered),     SCENARIO(reopens_in_threads),
                                   SCENARIO(alternates_streams),        SCENARIO(updates_in_place),
                                   SCENARIO(takes_the_free_descriptor), SCENARIO(counts_signals)};
    return perform(argv, all, COUNT(all));
}
