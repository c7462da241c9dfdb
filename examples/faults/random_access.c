/* Fetches records from all over a file. Mended, it loads the file and picks them in memory. */
#include "fault.h"

enum { records = 1 << 19 };
static double table[records][2];

int main(int argc, char** argv) {
    const int fd = input_of_size("table.dat", sizeof table);
    const int mended = is_mended(argc, argv);
    if (mended)
        check(read(fd, table, sizeof table) == sizeof table, "read");
    double sum = 0;
    for (int lookup = 0; lookup < records; lookup++) {
        const long record = random() % records;
        if (!mended)
            check(pread(fd, table[record], sizeof table[0], record * sizeof table[0]) == sizeof table[0], "pread");
        sum += table[record][0];
    }
    return sum != 0;
}
