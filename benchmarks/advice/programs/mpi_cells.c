/* Each rank writes its part of a shared file cell by cell. Mended, one collective call writes all. */
#include "mpi_pair.h"

enum { width = 4 };

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    double* values = own_values(size * width);
    MPI_File file = create_together("output");
    const MPI_Offset cell_bytes = width * sizeof(double);
    const MPI_Offset start = rank * size * cell_bytes;
    if (is_mended)
        MPI_File_write_at_all(file, start, values, (int)size * width, MPI_DOUBLE, MPI_STATUS_IGNORE);
    else
        for (long cell = 0; cell < size; cell++)
            MPI_File_write_at(file, start + cell * cell_bytes, values + cell * width, width, MPI_DOUBLE,
                              MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    free(values);
    return MPI_Finalize();
}
