/* Prints the nanoseconds of one H5Dread of one value, in the fastest of several rounds, and the number of calls. */
#include <hdf5.h>
#include <stdio.h>
#include <time.h>

enum { rounds = 20, calls = 10000, length = 1000 };

int main(void) {
    static double values[length];
    const hid_t file = H5Fcreate("values.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, (hsize_t[]){length}, NULL);
    const hid_t one = H5Screate_simple(1, (hsize_t[]){1}, NULL);
    const hid_t data = H5Dcreate2(file, "values", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(data, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){5}, NULL, (hsize_t[]){1}, NULL);
    double fastest = 1e18;
    for (int round = 0; round < rounds; round++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int call = 0; call < calls; call++)
            if (H5Dread(data, H5T_NATIVE_DOUBLE, one, space, H5P_DEFAULT, values) < 0)
                return 1;
        clock_gettime(CLOCK_MONOTONIC, &end);
        const double taken = (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
        fastest = taken < fastest ? taken : fastest;
    }
    printf("%f %d\n", fastest / calls, rounds * calls);
    return 0;
}
