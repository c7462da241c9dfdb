/* Each of two ranks writes its row of a variable, once directly and once by a request, and reads parts of it. */
#include <mpi.h>
#include <pnetcdf.h>

enum { columns = 1000 };

int main(void) {
    static double row[2 * columns];
    int rank = 0, file = 0, variable = 0, dimensions[2], request = 0, status = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int errors = ncmpi_create(MPI_COMM_WORLD, "parallel.nc", NC_CLOBBER, MPI_INFO_NULL, &file);
    errors |= ncmpi_def_dim(file, "rank", 2, &dimensions[0]);
    errors |= ncmpi_def_dim(file, "x", columns, &dimensions[1]);
    errors |= ncmpi_def_var(file, "field", NC_DOUBLE, 2, dimensions, &variable);
    errors |= ncmpi_enddef(file);
    MPI_Offset start[] = {rank, 0}, count[] = {1, columns}, few[] = {1, 10};
    errors |= ncmpi_put_vara_double_all(file, variable, start, count, row);
    errors |= ncmpi_iput_varm(file, variable, start, count, NULL, NULL, row, columns, MPI_DOUBLE, &request);
    errors |= ncmpi_wait_all(file, 1, &request, &status);
    errors |= ncmpi_get_var_float_all(file, variable, (float*)row);
    errors |=
        ncmpi_get_varn_int_all(file, variable, 2, (MPI_Offset*[]){start, start}, (MPI_Offset*[]){few, few}, (int*)row);
    errors |= ncmpi_close(file);
    MPI_Finalize();
    return errors != 0 || status != 0;
}
