// Workloads whose true counts are known by arithmetic, or from the kernel.
#include "../run/workloads/workload.h"

#include <pthread.h>
#include <sys/resource.h>

static void in_threads(int count, void* (*work)(void*)) {
    pthread_t threads[64];
    for (long index = 0; index < count; ++index)
        EXPECT(pthread_create(&threads[index], NULL, work, (void*)index) == 0);
    for (int index = 0; index < count; ++index)
        EXPECT(pthread_join(threads[index], NULL) == 0);
}

static int sink;

static void* write_an_eighth(void* index) {
    for (int round = 0; round < 1250000; ++round)
        put(sink, (long)index % 2 == 0 ? 2 : 1 + 2 * (round % 2));
    return NULL;
}

static void ten_million_calls(void) {
    sink = open("/dev/null", O_WRONLY);
    in_threads(8, write_an_eighth);
}

static void* write_twice(void* index) {
    (void)index;
    put(sink, 1);
    put(sink, 2);
    return NULL;
}

static void short_threads(void) {
    sink = open("/dev/null", O_WRONLY);
    for (int round = 0; round < 100; ++round)
        in_threads(50, write_twice);
}

// Each file's size is the truth about its thread. New names keep the recording growing. One call writes at most
// 10 bytes, and two write more.
static void* write_for_ever(void* index) {
    char name[32];
    for (long generation = 0;; ++generation) {
        snprintf(name, sizeof name, "thread%ld-%ld", (long)index, generation);
        const int fd = create(name);
        for (int round = 0; round < 300; ++round)
            put(fd, (long)index % 2 == 0 ? 10 : 6 + round % 5);
        EXPECT(close(fd) == 0);
    }
    return NULL;
}

static void one_thread_for_ever(void) {
    write_for_ever(NULL);
}

static void four_threads_for_ever(void) {
    in_threads(4, write_for_ever);
}

static void* use_heap_and_streams(void* index) {
    char* name = NULL;
    EXPECT(asprintf(&name, "stream%ld", (long)index) > 0);
    FILE* stream = fopen(name, "w");
    for (int round = 0; round < 1000; ++round)
        EXPECT(fputs("123456789\n", stream) >= 0);
    EXPECT(fclose(stream) == 0);
    free(name);
    return NULL;
}

// Writes 40,000 bytes through streams in threads, 50 in a child and 3,000 directly.
static void mixture(void) {
    in_threads(4, use_heap_and_streams);
    const pid_t child = fork();
    if (child == 0) {
        write_new_file("child", 50);
        _exit(0);
    }
    await_success(child);
    write_many_files(300, 10);
}

// Leaves no address space for anything more, then writes 20,000 bytes.
static void out_of_memory(void) {
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){1, 1}) == 0);
    write_many_files(2000, 10);
}

static void few_descriptors(void) {
    write_new_file("first", 0);
    const int lowest = create("first");
    EXPECT(close(lowest) == 0 && setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest + 1, lowest + 1}) == 0);
    write_many_files(2000, 10);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {
        SCENARIO(ten_million_calls),     SCENARIO(short_threads), SCENARIO(one_thread_for_ever),
        SCENARIO(four_threads_for_ever), SCENARIO(mixture),       SCENARIO(out_of_memory),
        SCENARIO(few_descriptors)};
    return perform(argv, all, COUNT(all));
}
