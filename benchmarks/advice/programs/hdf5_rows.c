/* Writes its columns of each row with a collective H5Dwrite. Mended, one call writes all rows. */
#include "hdf5_table.h"

enum { width = 16 };

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    double* values = own_values(size * width);
    const hid_t table = create_table(size, ranks * width);
    const hid_t transfer = transfer_in_mode(H5FD_MPIO_COLLECTIVE);
    const long batch = is_mended ? size : 1;
    for (long row = 0; row < size; row += batch)
        write_block(table, transfer, values + row * width, (hsize_t[]){row, rank * width}, (hsize_t[]){batch, width},
                    0);
    check(H5close() >= 0, "output");
    free(values);
    return MPI_Finalize();
}
