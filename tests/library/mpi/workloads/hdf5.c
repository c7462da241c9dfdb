// Two ranks write one row each of a data set, collectively, and read each other's back.
#include <hdf5.h>

enum { columns = 1000 };

int main(void) {
    int rank = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_obj_track_times(creation, 0);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);

    const hid_t file = H5Fcreate("table.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    const hid_t table = H5Screate_simple(2, (hsize_t[]){2, columns}, NULL);
    const hid_t row = H5Screate_simple(1, (hsize_t[]){columns}, NULL);
    const hid_t data = H5Dcreate2(file, "table", H5T_NATIVE_INT, table, H5P_DEFAULT, creation, H5P_DEFAULT);
    int values[columns];
    for (int i = 0; i < columns; i++)
        values[i] = rank * columns + i;
    H5Sselect_hyperslab(table, H5S_SELECT_SET, (hsize_t[]){rank, 0}, NULL, (hsize_t[]){1, columns}, NULL);
    H5Dwrite(data, H5T_NATIVE_INT, row, table, transfer, values);
    H5Fflush(file, H5F_SCOPE_GLOBAL);
    MPI_Barrier(MPI_COMM_WORLD);
    H5Sselect_hyperslab(table, H5S_SELECT_SET, (hsize_t[]){1 - rank, 0}, NULL, (hsize_t[]){1, columns}, NULL);
    H5Dread(data, H5T_NATIVE_INT, row, table, transfer, values);

    H5Dclose(data);
    H5Pclose(access);
    H5Fclose(file);
    MPI_Finalize();
    return values[7] == (1 - rank) * columns + 7 ? 0 : 1;
}
