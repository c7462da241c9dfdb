/* The MPI examples need two ranks or more. */
#pragma once

#include "fault.h"

#include <mpi.h>

static int rank;
static int ranks;

static inline void start_mpi(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static inline MPI_File create_together(const char* path) {
    MPI_File file;
    check(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) == 0, path);
    return file;
}
