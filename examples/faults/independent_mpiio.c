/* The ranks' cells alternate in the file, and each is written by itself. Mended, one collective call writes all. */
#include "mpi_fault.h"

enum { cells = 100000 };
static double field[cells];

int main(int argc, char** argv) {
    start_mpi();
    MPI_File file = create_together("cells.dat");
    if (is_mended(argc, argv)) {
        MPI_Datatype mine;
        MPI_Type_vector(cells, 1, ranks, MPI_DOUBLE, &mine);
        MPI_Type_commit(&mine);
        MPI_File_set_view(file, rank * sizeof(double), MPI_DOUBLE, mine, "native", MPI_INFO_NULL);
        MPI_File_write_all(file, field, cells, MPI_DOUBLE, MPI_STATUS_IGNORE);
        MPI_Type_free(&mine);
    } else {
        for (long cell = 0; cell < cells; cell++)
            MPI_File_write_at(file, (cell * ranks + rank) * sizeof(double), &field[cell], 1, MPI_DOUBLE,
                              MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
