/* Calls HDF5 on the file that is named. As a plug-in, it does so in `use_hdf5`. */
#include <hdf5.h>
#include <unistd.h>

enum { rows = 100, columns = 200 };
static double field[rows][columns];

int use_hdf5(const char* path) {
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(2, (hsize_t[]){rows, columns}, NULL);
    const hid_t chunked = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(chunked, 2, (hsize_t[]){10, columns});
    H5Pset_shuffle(chunked);
    H5Pset_deflate(chunked, 1);
    H5Gclose(H5Gcreate2(file, "ocean", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    const hid_t plain = H5Dcreate2(file, "plain", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t packed = H5Dcreate2(file, "ocean/salt", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, chunked, H5P_DEFAULT);
    /* The file must keep its path, though its name was relative. */
    int failures = chdir("/") != 0;
    failures += H5Dwrite(plain, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, field) < 0;
    failures += H5Dwrite(packed, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, field) < 0;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0, 0}, NULL, (hsize_t[]){3, 5}, NULL);
    for (int step = 0; step < 7; step++)
        failures += H5Dread(packed, H5T_NATIVE_SHORT, H5S_ALL, space, H5P_DEFAULT, field) < 0;
    /* A call that fails is not counted, and keeps its errors. */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    failures += H5Dread(plain, space, H5S_ALL, H5S_ALL, H5P_DEFAULT, field) >= 0 || H5Eget_num(H5E_DEFAULT) == 0;
    return failures + (H5Dclose(plain) < 0) + (H5Dclose(packed) < 0) + (H5Fclose(file) < 0);
}

#ifndef AS_PART
int main(int argc, char** argv) {
    return argc != 2 || use_hdf5(argv[1]) != 0;
}
#endif
