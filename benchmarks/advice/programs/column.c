/* Reads one column of a matrix that is stored by rows. Mended, it reads blocks of rows and picks the column there. */
#include "pair.h"

enum { columns = 16, block_rows = 8192 };
static unsigned long block[block_rows][columns];

int main(int argc, char** argv) {
    read_arguments(argc, argv);
    const int fd = open_file("input", O_RDONLY);
    unsigned long sum = 0;
    for (long row = 0; row < size; row++) {
        const off_t offset = row * sizeof block[0];
        if (!is_mended)
            check(pread(fd, block, sizeof block[0][0], offset) > 0, "pread");
        else if (row % block_rows == 0)
            check(pread(fd, block, sizeof block, offset) > 0, "pread");
        sum += block[is_mended ? row % block_rows : 0][0];
    }
    printf("%lu\n", sum);
    return close(fd);
}
