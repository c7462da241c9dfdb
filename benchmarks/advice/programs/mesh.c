/* Loads the same mesh in every step. Mended, it loads the mesh once. */
#include "pair.h"

static unsigned char mesh[4 * mebibyte];

int main(int argc, char** argv) {
    read_arguments(argc, argv);
    unsigned long state = 0;
    for (long step = 0; step < size; step++) {
        if (step == 0 || !is_mended) {
            const int fd = open_file("input", O_RDONLY);
            check(read(fd, mesh, sizeof mesh) == sizeof mesh && close(fd) == 0, "input");
        }
        state = compute(state + mesh[state % sizeof mesh], 20000);
    }
    printf("%lu\n", state);
    return 0;
}
