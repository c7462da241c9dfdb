/* A table of numbers in a parallel HDF5 file. */
#pragma once

#include "mpi_pair.h"

#include <hdf5.h>

static inline hid_t create_table(hsize_t rows, hsize_t columns) {
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    const hid_t file = H5Fcreate("output", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    /* Without time stamps, two runs write the same bytes. */
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, 0);
    const hid_t shape = H5Screate_simple(2, (hsize_t[]){rows, columns}, NULL);
    return H5Dcreate2(file, "table", H5T_NATIVE_DOUBLE, shape, H5P_DEFAULT, creation, H5P_DEFAULT);
}

static inline hid_t transfer_in_mode(H5FD_mpio_xfer_t mode) {
    const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(transfer, mode);
    return transfer;
}

/* In memory, each row of the block is followed by `ghosts` cells that are not written. */
static inline void write_block(hid_t table, hid_t transfer, const double* values, const hsize_t start[2],
                               const hsize_t count[2], hsize_t ghosts) {
    const hid_t in_file = H5Dget_space(table);
    const hid_t in_memory = H5Screate_simple(2, (hsize_t[]){count[0], count[1] + ghosts}, NULL);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL);
    if (ghosts > 0)
        H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, (hsize_t[]){0, 0}, NULL, count, NULL);
    check(H5Dwrite(table, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, values) >= 0, "H5Dwrite");
    H5Sclose(in_memory);
    H5Sclose(in_file);
}
