// A workload for two ranks, whose first argument names what it does. It fails if MPI gave it a wrong result.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define EXPECT(condition) expect(condition, #condition)

static int rank;
static int other;
static int out[4096];
static int in[4096];

static inline void expect(int holds, const char* condition) {
    if (!holds) {
        fprintf(stderr, "rank %d expected %s\n", rank, condition);
        exit(1);
    }
}

struct Scenario {
    const char* name;
    void (*play)(void);
};

// The list ends with a null name.
static inline int play(const struct Scenario* scenario, const char* name, int thread_level) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    EXPECT(provided >= thread_level);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    while (scenario->name && strcmp(scenario->name, name) != 0)
        scenario++;
    if (!scenario->play)
        abort();
    scenario->play();
    return MPI_Finalize();
}
