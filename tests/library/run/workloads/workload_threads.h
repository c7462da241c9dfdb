// What the workloads with threads share.
#pragma once

#include "workload.h"

#include <pthread.h>

static int shared_fd;

// Leaves ten bytes in the shared file to show that it ran.
static inline void clean_up(void* unused) {
    (void)unused;
    put(shared_fd, 10);
}

static inline pthread_t start_thread(void* (*body)(void*), void* argument) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void* join(pthread_t thread) {
    void* result = NULL;
    EXPECT(pthread_join(thread, &result) == 0);
    return result;
}
