/* Sets the same view in every step, though only a few steps write. Mended, it sets the view once. */
#include "mpi_pair.h"

enum { width = 1 << 16, snapshots = 4 };

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    double* values = own_values(width);
    MPI_File file = create_together("output");
    for (int snapshot = 0; snapshot < snapshots; snapshot++) {
        for (long step = 0; step < size / snapshots; step++) {
            if (!is_mended || (snapshot == 0 && step == 0))
                view_own_columns(file, width);
            values[step % width] += 1;
        }
        MPI_File_write_at_all(file, snapshot * width, values, width, MPI_DOUBLE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    free(values);
    return MPI_Finalize();
}
