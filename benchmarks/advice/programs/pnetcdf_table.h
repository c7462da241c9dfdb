/* A table in a PnetCDF file, of which each rank has its own columns. */
#pragma once

#include "mpi_pair.h"

#include <pnetcdf.h>

enum { width = 16 };

static inline void check_netcdf(int status) {
    if (status != NC_NOERR) {
        fprintf(stderr, "%s\n", ncmpi_strerror(status));
        exit(1);
    }
}

static inline void create_table(int* file, int* table) {
    int dimensions[2];
    check_netcdf(ncmpi_create(MPI_COMM_WORLD, "output", NC_CLOBBER | NC_64BIT_DATA, MPI_INFO_NULL, file));
    check_netcdf(ncmpi_def_dim(*file, "row", size, &dimensions[0]));
    check_netcdf(ncmpi_def_dim(*file, "column", ranks * width, &dimensions[1]));
    check_netcdf(ncmpi_def_var(*file, "table", NC_DOUBLE, 2, dimensions, table));
    check_netcdf(ncmpi_enddef(*file));
}

/* `put` is PnetCDF's independent or its collective function. */
static inline void put_rows(__typeof__(ncmpi_put_vara_double) put, int file, int table, long batch) {
    double* values = own_values(size * width);
    for (long row = 0; row < size; row += batch) {
        const MPI_Offset start[] = {row, rank * width};
        const MPI_Offset count[] = {size - row < batch ? size - row : batch, width};
        check_netcdf(put(file, table, start, count, values + row * width));
    }
    free(values);
}
