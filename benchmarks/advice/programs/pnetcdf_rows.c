/* Writes each row with a collective call. Mended, a call writes 4,096 rows. */
#include "pnetcdf_table.h"

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    int file;
    int table;
    create_table(&file, &table);
    put_rows(ncmpi_put_vara_double_all, file, table, is_mended ? 4096 : 1);
    check_netcdf(ncmpi_close(file));
    return MPI_Finalize();
}
