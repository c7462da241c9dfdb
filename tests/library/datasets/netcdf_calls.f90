program netcdf_calls
    use netcdf
    implicit none
    integer :: file, x, y, variable
    real :: field(30, 20) = 1
    real(8) :: row(30)

    if (nf90_create("fortran.nc", nf90_netcdf4, file) /= 0) error stop
    if (nf90_def_dim(file, "x", 30, x) /= 0) error stop
    if (nf90_def_dim(file, "y", 20, y) /= 0) error stop
    if (nf90_def_var(file, "field", nf90_float, [x, y], variable, chunksizes=[30, 5], deflate_level=1) /= 0) error stop
    if (nf90_put_var(file, variable, field) /= 0) error stop
    if (nf90_get_var(file, variable, row, start=[1, 4], count=[30, 1]) /= 0) error stop
    if (nf90_close(file) /= 0) error stop
end program
