/* Makes known numbers of calls. The first argument names the scenario. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static char block[20 << 20];

static void sleep_ms(long ms) {
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

static void put(const char* path, size_t size) {
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    CHECK(write(fd, block, size) == (ssize_t)size && close(fd) == 0);
}

/* Each round makes every operation once with success, and most of them once without. */
static void every_operation(int rounds) {
    for (int round = 0; round < rounds; ++round) {
        struct stat status;
        char text[64];
        CHECK(mkdir("work", 0700) == 0);
        CHECK(mkdir("work", 0700) != 0);
        const int fd = open("work/a", O_RDWR | O_CREAT, 0600);
        CHECK(open("work/missing/b", O_RDONLY) < 0);
        CHECK(write(fd, block, 100) == 100 && lseek(fd, 0, SEEK_SET) == 0 && lseek(fd, -1, SEEK_SET) < 0);
        CHECK(read(fd, text, 10) == 10 && fsync(fd) == 0 && ftruncate(fd, 50) == 0 && truncate("work/none", 0) != 0);
        CHECK(flock(fd, LOCK_EX) == 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
        CHECK(stat("work/a", &status) == 0 && stat("work/none", &status) != 0 && close(fd) == 0);
        CHECK(access("work/a", R_OK) == 0 && access("work/none", F_OK) != 0);
        CHECK(chmod("work/a", 0600) == 0 && chown("work/none", 0, 0) != 0 &&
              utimensat(AT_FDCWD, "work/a", NULL, 0) == 0);
        CHECK(getxattr("work/a", "user.none", text, sizeof text) < 0 && statfs("work", &(struct statfs){0}) == 0);
        CHECK(symlink("a", "work/link") == 0 && link("work/a", "work/link") != 0);
        CHECK(readlink("work/link", text, sizeof text) == 1 && readlink("work/a", text, sizeof text) < 0);
        CHECK(rename("work/a", "work/b") == 0);
        CHECK(rename("work/a", "work/b") != 0);
        CHECK(unlink("work/b") == 0);
        CHECK(unlink("work/b") != 0 && unlink("work/link") == 0 && rmdir("work") == 0);
    }
}

static void list(const char* path) {
    DIR* folder = opendir(path);
    errno = EDOM;
    while (readdir(folder)) {
    }
    CHECK(errno == EDOM && closedir(folder) == 0);
}

/* The target overwrites the name and its NUL, up to the last byte that can be read. */
static void read_link_over_its_name(size_t offset) {
    char* page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(page + 4096, 4096, PROT_NONE) == 0);
    char* volatile name = strcpy(page + 4096 - 8, "link"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    char* volatile target = name + offset;
    CHECK(readlink(name, target, 8 - offset) == (ssize_t)(8 - offset));
}

/* Pointers that the kernel has refused, or never looked at, must not be read. */
static void give_bad_names(void) {
    char* volatile bad = (char*)8;
    struct stat status;
    char text[8];
    volatile size_t no_room = 0;
    CHECK(unlink(bad) != 0 && stat(bad, &status) != 0 && mkdir(bad, 0) != 0 && open(bad, O_RDONLY) < 0);
    CHECK(rename("none/a", bad) != 0 && link("none", bad) != 0 && symlink("", bad) != 0 && fopen(bad, "?") == NULL);
    CHECK(readlink(bad, text, no_room) < 0 && access(bad, -1) != 0 && truncate(bad, -1) != 0);
    CHECK(unlinkat(AT_FDCWD, bad, -1) != 0 && chmod(bad, 0) != 0 && getxattr(bad, "", text, sizeof text) < 0);
    CHECK(symlink("a-long-target", "link") == 0);
    read_link_over_its_name(0);
    read_link_over_its_name(2);
    CHECK(utimensat(AT_FDCWD, bad, (struct timespec[]){{0, UTIME_OMIT}, {0, UTIME_OMIT}}, 0) == 0);
}

static void rename_often(int times) {
    put("one", 1);
    put("two", 20);
    CHECK(renameat2(AT_FDCWD, "one", AT_FDCWD, "two", RENAME_EXCHANGE) == 0);
    for (int time = 0; time < times; ++time) {
        put("state.new", 1);
        CHECK(rename("state.new", "state") == 0);
    }
    put("result", 300);
}

static void* write_five_blocks(void* path) {
    const int fd = open(path, O_WRONLY | O_CREAT, 0600);
    for (int index = 0; index < 5; ++index)
        CHECK(pwrite64(fd, block, sizeof block, 0) == sizeof block);
    close(fd);
    return NULL;
}

static void write_in_threads(int at_once) {
    pthread_t threads[4];
    for (int index = 0; index < 4; ++index) {
        pthread_create(&threads[index], NULL, write_five_blocks, "out");
        if (!at_once)
            pthread_join(threads[index], NULL);
    }
    for (int index = 0; at_once && index < 4; ++index)
        pthread_join(threads[index], NULL);
}

/* The parent waits for a lock, and then on a pipe, for 300 ms each. */
static void wait_for_child(void) {
    int pair[2];
    char byte = 0;
    CHECK(pipe(pair) == 0);
    if (fork() == 0) {
        const int fd = open("lock", O_RDWR | O_CREAT, 0600);
        CHECK(flock(fd, LOCK_EX) == 0 && write(pair[1], &byte, 1) == 1);
        sleep_ms(300);
        close(fd);
        sleep_ms(300);
        exit(write(pair[1], &byte, 1) != 1);
    }
    CHECK(read(pair[0], &byte, 1) == 1 && flock(open("lock", O_RDWR), LOCK_EX) == 0 && read(pair[0], &byte, 1) == 1);
    wait(NULL);
}

static void work_in_phases(const char* other_file) {
    struct stat status;
    for (int index = 0; index < 100; ++index)
        put("first", 1000);
    sleep_ms(400);
    for (int index = 0; index < 500; ++index)
        CHECK(stat("first", &status) == 0);
    sleep_ms(400);
    put(other_file, 777);
}

static void compute_and_sleep(void) {
    while (clock() < CLOCKS_PER_SEC * 3 / 10)
        for (volatile int step = 0; step < 1000000; ++step) {
        }
    sleep_ms(300);
    write_five_blocks("out");
}

static void fill_folders(int folders, int files) {
    char path[64];
    for (int folder = 0; folder < folders; ++folder) {
        snprintf(path, sizeof path, "d%d", folder);
        CHECK(mkdir(path, 0700) == 0);
        for (int file = 0; file < files; ++file) {
            snprintf(path, sizeof path, "d%d/f%d", folder, file);
            put(path, 10);
        }
    }
}

int main(int argc, char** argv) {
    const char* scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "every") == 0)
        every_operation(atoi(argv[2]));
    else if (strcmp(scenario, "list") == 0)
        list(argv[2]);
    else if (strcmp(scenario, "bad-names") == 0)
        give_bad_names();
    else if (strcmp(scenario, "write") == 0)
        write_five_blocks(argv[2]);
    else if (strcmp(scenario, "sync") == 0)
        CHECK(fsync(open(argv[2], O_RDONLY)) == 0);
    else if (strcmp(scenario, "rename") == 0)
        rename_often(atoi(argv[2]));
    else if (strcmp(scenario, "threads") == 0)
        write_in_threads(strcmp(argv[2], "at-once") == 0);
    else if (strcmp(scenario, "wait") == 0)
        wait_for_child();
    else if (strcmp(scenario, "phases") == 0)
        work_in_phases(argv[2]);
    else if (strcmp(scenario, "compute") == 0)
        compute_and_sleep();
    else if (strcmp(scenario, "fill") == 0)
        fill_folders(atoi(argv[2]), atoi(argv[3]));
    else
        return 2;
}
