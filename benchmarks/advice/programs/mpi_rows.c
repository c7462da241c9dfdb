/* Writes each short row with a collective call. Mended, a call writes 4,096 rows. */
#include "mpi_pair.h"

enum { width = 16 };

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    double* values = own_values(size * width);
    MPI_File file = create_together("output");
    view_own_columns(file, width);
    const long batch = is_mended ? 4096 : 1;
    for (long row = 0; row < size; row += batch) {
        const long rows = size - row < batch ? size - row : batch;
        MPI_File_write_all(file, values + row * width, (int)rows * width, MPI_DOUBLE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    free(values);
    return MPI_Finalize();
}
