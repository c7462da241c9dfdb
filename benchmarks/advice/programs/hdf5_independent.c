/* Writes its part of a grid without the ghost cells. In HDF5's default mode, which is independent, that takes a call
   for each row. Mended, it asks for a collective transfer. */
#include "hdf5_table.h"

enum { width = 4, ghosts = 2 };

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    double* values = own_values(size * (width + ghosts));
    const hid_t table = create_table(size * ranks, width);
    const hid_t transfer = transfer_in_mode(is_mended ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT);
    write_block(table, transfer, values, (hsize_t[]){size * rank, 0}, (hsize_t[]){size, width}, ghosts);
    check(H5close() >= 0, "output");
    free(values);
    return MPI_Finalize();
}
