// Uses every call of Omni's tlog library, from three threads.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <tlog.h>

struct work {
    int id;
    int rounds;
};

static void* log_rounds(void* argument) {
    const struct work* work = argument;
    for (int round = 0; round < work->rounds; ++round) {
        tlog_parallel_IN(work->id);
        tlog_loop_init_EVENT(work->id);
        tlog_loop_next_EVENT(work->id);
        tlog_section_EVENT(work->id);
        tlog_single_EVENT(work->id);
        tlog_critial_IN(work->id);
        tlog_critial_OUT(work->id);
        tlog_barrier_IN(work->id);
        tlog_barrier_OUT(work->id);
        tlog_log(work->id, TLOG_RAW);
        tlog_log1(work->id, TLOG_FUNC_IN, 0x12345);
        tlog_log2(work->id, TLOG_FUNC_OUT, -2, 70000);
        tlog_parallel_OUT(work->id);
    }
    return NULL;
}

int main(int count, char** arguments) {
    struct work works[] = {{0, 5}, {1, 10}, {MAX_THREADS - 1, 15}};
    pthread_t threads[3];
    tlog_log(0, TLOG_EVENT);
    tlog_init(count > 1 ? arguments[1] : NULL);
    atexit(tlog_finalize);
    for (int index = 0; index < 3; ++index)
        pthread_create(&threads[index], NULL, log_rounds, &works[index]);
    for (int index = 0; index < 3; ++index)
        pthread_join(threads[index], NULL);
    return labs((long)tlog_timestamp() - time(NULL)) > 600;
}
