/* Reads one column of a matrix that is stored by rows. Mended, it reads the rows and picks the column in memory. */
#include "fault.h"

enum { rows = 1 << 19, columns = 4 };
static double matrix[rows][columns];

int main(int argc, char** argv) {
    const int fd = input_of_size("matrix.dat", sizeof matrix);
    if (is_mended(argc, argv))
        check(read(fd, matrix, sizeof matrix) == sizeof matrix, "read");
    else
        for (int row = 0; row < rows; row++)
            check(pread(fd, &matrix[row][0], sizeof(double), row * sizeof matrix[0]) == sizeof(double), "pread");
    return close(fd);
}
