/* Loads the same mesh in every step. Mended, it loads it once. */
#include "fault.h"

static char mesh[4 * mebibyte];

int main(int argc, char** argv) {
    const int fd = input_of_size("mesh.dat", sizeof mesh);
    for (int step = 0; step < 500; step++)
        if (step == 0 || !is_mended(argc, argv))
            check(pread(fd, mesh, sizeof mesh, 0) == sizeof mesh, "pread");
    return close(fd);
}
