/* Programs that mislead advice drawn from counts alone, and threads whose times must not be added up. */
#include "../../../examples/faults/fault.h"

#include <pthread.h>

static char data[mebibyte];

static void* write_and_sync(void* path) {
    const int fd = create(path);
    for (int record = 0; record < 900; record++)
        check(write(fd, data, 4096) == 4096 && fsync(fd) == 0, path);
    return NULL;
}

int main(int argc, char** argv) {
    check(argc == 2, "usage");
    if (strcmp(argv[1], "sleeps") == 0) {
        const int fd = create("data");
        for (int record = 0; record < 2000; record++)
            check(write(fd, data, 100) == 100, "write");
        work(10000);
    } else if (strcmp(argv[1], "syncs") == 0) {
        write_and_sync("data");
    } else if (strcmp(argv[1], "rereads") == 0) {
        const int fd = input_of_size("data", sizeof data);
        for (int pass = 0; pass < 1500; pass++)
            check(pread(fd, data, sizeof data, 0) == sizeof data, "pread");
    } else if (strcmp(argv[1], "rereads_late") == 0) {
        const off_t late = (off_t)1 << 32;
        const int fd = input_of_size("sparse", late + (off_t)sizeof data);
        for (int pass = 0; pass < 1500; pass++)
            check(pread(fd, data, 8, 0) == 8 && pread(fd, data, sizeof data, late) == sizeof data, "pread");
    } else if (strcmp(argv[1], "peeks") == 0) {
        check(pread(input_of_size("data", sizeof data), data, 4096, sizeof data / 2) == 4096, "pread");
    } else {
        char* paths[] = {"a", "b", "c", "d"};
        pthread_t threads[4];
        for (int index = 0; index < 4; index++)
            pthread_create(&threads[index], NULL, write_and_sync, paths[index]);
        for (int index = 0; index < 4; index++)
            pthread_join(threads[index], NULL);
        work(1500);
    }
    return 0;
}
