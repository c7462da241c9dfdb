/* Writes each record with a call of its own. Mended, it gathers them first. */
#include "fault.h"

enum { records = 1 << 18 };
static double particles[records][2];

int main(int argc, char** argv) {
    const int fd = create("particles.dat");
    if (is_mended(argc, argv))
        check(write(fd, particles, sizeof particles) == sizeof particles, "write");
    else
        for (int record = 0; record < records; record++)
            check(write(fd, particles[record], sizeof particles[0]) == sizeof particles[0], "write");
    return close(fd);
}
