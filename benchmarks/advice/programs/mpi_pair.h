/* What the MPI programs share. */
#pragma once

#include "pair.h"

#include <mpi.h>

static int rank;
static int ranks;

static inline void start_mpi(int argc, char** argv) {
    read_arguments(argc, argv);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

static inline MPI_File create_together(const char* path) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    return file;
}

/* The values differ from place to place and from rank to rank, so a misplaced write changes the file. */
static inline double* own_values(long count) {
    double* values = malloc(count * sizeof(double));
    check(values != NULL, "malloc");
    for (long index = 0; index < count; index++)
        values[index] = (double)(index * ranks + rank);
    return values;
}

/* The file is seen as rows, of which this rank has its own `width` numbers. */
static inline void view_own_columns(MPI_File file, int width) {
    MPI_Datatype columns;
    MPI_Datatype row;
    MPI_Type_contiguous(width, MPI_DOUBLE, &columns);
    MPI_Type_create_resized(columns, 0, (MPI_Aint)sizeof(double) * width * ranks, &row);
    MPI_Type_commit(&row);
    MPI_File_set_view(file, (MPI_Offset)sizeof(double) * width * rank, MPI_DOUBLE, row, "native", MPI_INFO_NULL);
    MPI_Type_free(&row);
    MPI_Type_free(&columns);
}
