/* Writes each row in independent mode. Mended, one collective call writes all rows. */
#include "pnetcdf_table.h"

int main(int argc, char** argv) {
    start_mpi(argc, argv);
    int file;
    int table;
    create_table(&file, &table);
    if (is_mended) {
        put_rows(ncmpi_put_vara_double_all, file, table, size);
    } else {
        check_netcdf(ncmpi_begin_indep_data(file));
        put_rows(ncmpi_put_vara_double, file, table, 1);
    }
    check_netcdf(ncmpi_close(file));
    return MPI_Finalize();
}
