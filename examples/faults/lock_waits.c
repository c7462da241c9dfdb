/* Two processes keep a shared log locked while they work. Mended, each locks it only to add its line. */
#include "fault.h"

#include <sys/file.h>
#include <sys/wait.h>

enum { steps = 10 };

int main(int argc, char** argv) {
    const pid_t child = fork();
    const int fd = create("shared.log");
    for (int step = 0; step < steps; step++) {
        if (is_mended(argc, argv))
            work(20);
        check(flock(fd, LOCK_EX) == 0, "flock");
        if (!is_mended(argc, argv))
            work(20);
        check(lseek(fd, 0, SEEK_END) >= 0 && write(fd, "done\n", 5) == 5, "write");
        check(flock(fd, LOCK_UN) == 0, "flock");
    }
    return child != 0 && wait(NULL) != child;
}
