/* Each step saves all of a large field, in large writes. Mended, only the last step does. */
#include "fault.h"

enum { steps = 10, blocks = 8 };

int main(int argc, char** argv) {
    static char block[8 * mebibyte];
    const int fd = create("history.dat");
    for (int step = 0; step < steps; step++) {
        work(20);
        if (is_mended(argc, argv) && step != steps - 1)
            continue;
        for (off_t index = 0; index < blocks; index++)
            check(pwrite(fd, block, sizeof block, index * (off_t)sizeof block) == sizeof block, "write");
    }
    return 0;
}
