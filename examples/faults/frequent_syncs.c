/* Syncs after every record. Mended, it syncs once, at the end. On a file system in memory, neither costs anything. */
#include "fault.h"

enum { records = 500 };
static char record[4096];

int main(int argc, char** argv) {
    const int fd = create("journal.dat");
    for (int number = 1; number <= records; number++) {
        check(write(fd, record, sizeof record) == sizeof record, "write");
        if (number == records || !is_mended(argc, argv))
            check(fsync(fd) == 0, "fsync");
    }
    return close(fd);
}
