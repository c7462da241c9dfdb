/* Reads each number with a call of its own. Mended, it reads them all at once. */
#include "fault.h"

enum { numbers = 1 << 19 };
static double samples[numbers];

int main(int argc, char** argv) {
    const int fd = input_of_size("samples.dat", sizeof samples);
    if (is_mended(argc, argv))
        check(read(fd, samples, sizeof samples) == sizeof samples, "read");
    else
        for (int number = 0; number < numbers; number++)
            check(read(fd, &samples[number], sizeof(double)) == sizeof(double), "read");
    return close(fd);
}
