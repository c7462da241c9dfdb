/* Four workers keep their log locked through each task. Mended, each locks it only to add its line. */
#include "pair.h"

#include <sys/file.h>
#include <sys/wait.h>

enum { workers = 4, task_us = 40000 };

/* A sleep stands for the task, so that the workers need no core each. */
static void work(void) {
    const int fd = open_file("output", O_WRONLY | O_CREAT | O_APPEND);
    for (long task = 0; task < size; task++) {
        if (is_mended)
            usleep(task_us);
        check(flock(fd, LOCK_EX) == 0, "flock");
        if (!is_mended)
            usleep(task_us);
        check(write(fd, "done\n", 5) == 5 && flock(fd, LOCK_UN) == 0, "output");
    }
}

int main(int argc, char** argv) {
    read_arguments(argc, argv);
    for (int worker = 0; worker < workers; worker++) {
        if (fork() == 0) {
            work();
            return 0;
        }
    }
    int failures = 0;
    for (int status; wait(&status) > 0;)
        failures += status != 0;
    return failures;
}
