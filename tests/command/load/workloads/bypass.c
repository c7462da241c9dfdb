// Does things where no wrapper sees them. The argument names the scenario.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static char data[1 << 20];

static long raw(long number, long a, long b, long c, long d) {
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = 0;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                     x3 __asm__("x3") = d, x4 __asm__("x4") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#endif
}

static void check(int ok) {
    if (!ok)
        abort();
}

static int raw_create(const char* path) {
    return (int)raw(SYS_openat, AT_FDCWD, (long)path, O_WRONLY | O_CREAT, 0600);
}

static int raw_reopen(int fd, const char* path) {
    raw(SYS_close, fd, 0, 0, 0);
    return raw_create(path);
}

static int raw_replace(int fd, const char* path) {
    raw(SYS_close, fd, 0, 0, 0);
    raw(SYS_unlinkat, AT_FDCWD, (long)"first", 0, 0);
    return raw_create(path);
}

static void write_two(int fd, int (*reopen)(int, const char*)) {
    check(write(fd, data, 10) == 10);
    check(reopen(fd, "second") == fd);
    check(write(fd, data, 1000) == 1000);
    close(fd);
}

static void write_asynchronously(void) {
    aio_context_t context = 0;
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE,
                           .aio_fildes = creat("out", 0600),
                           .aio_buf = (long)data,
                           .aio_nbytes = sizeof data};
    struct iocb* list = &request;
    struct io_event done = {0};
    raw(SYS_io_setup, 1, (long)&context, 0, 0);
    raw(SYS_io_submit, (long)context, 1, (long)&list, 0);
    raw(SYS_io_getevents, (long)context, 1, 1, (long)&done);
    check(done.res == sizeof data);
}

// Does to one stream what fflush(NULL) does to all from glibc 2.42 on.
static void read_lines_and_give_back_the_rest(void) {
    int (*const synchronise)(FILE*) = (int (*)(FILE*))(size_t)dlsym(RTLD_DEFAULT, "_IO_file_sync");
    FILE* lines = fopen("lines", "r");
    for (int line = 0; line < 100; ++line)
        check(fgets(data, 100, lines) && synchronise(lines) == 0 && fflush(NULL) == 0);
    fclose(lines);
}

static int write_without_appending(void) {
    const int fd = open("lines", O_WRONLY | O_APPEND);
    const struct iovec vector = {data, 5};
    return pwritev2(fd, &vector, 1, 20, 0x20) == 5 ? 0 : 77;
}

static void write_in_reaped_child(void) {
    const int fd = creat("out", 0600);
    signal(SIGCHLD, SIG_IGN);
    if (fork() == 0)
        _exit(raw(SYS_write, fd, (long)data, sizeof data, 0) != sizeof data);
    wait(NULL); // This returns once the child has ended.
}

int main(int count, char** words) {
    const char* scenario = count > 1 ? words[1] : "";
    if (strcmp(scenario, "write") == 0 || strcmp(scenario, "write-and-die") == 0) {
        check(raw(SYS_write, creat("out", 0600), (long)data, sizeof data, 0) == sizeof data);
        if (strcmp(scenario, "write-and-die") == 0)
            raise(SIGKILL);
    } else if (strcmp(scenario, "write-in-reaped-child") == 0) {
        write_in_reaped_child();
    } else if (strcmp(scenario, "read-little") == 0) {
        check(raw(SYS_read, open("/dev/zero", O_RDONLY), (long)data, 4000, 0) == 4000);
    } else if (strcmp(scenario, "fail-to-load") == 0) {
        for (int attempt = 0; attempt < 30; ++attempt)
            check(!dlopen("/etc/passwd", RTLD_NOW));
    } else if (strcmp(scenario, "exit") == 0) {
        raw(SYS_exit_group, 7, 0, 0, 0);
    } else if (strcmp(scenario, "aio") == 0) {
        write_asynchronously();
    } else if (strcmp(scenario, "all-raw") == 0) {
        write_two(raw_create("first"), raw_reopen);
    } else if (strcmp(scenario, "same-inode") == 0) {
        write_two(raw_create("first"), raw_replace);
    } else if (strcmp(scenario, "opened-first") == 0) {
        write_two(creat("first", 0600), raw_reopen);
    } else if (strcmp(scenario, "deepbind") == 0 || strcmp(scenario, "dlmopen") == 0) {
        void* plugin =
            scenario[1] == 'e' ? dlopen(words[2], RTLD_NOW | RTLD_DEEPBIND) : dlmopen(LM_ID_NEWLM, words[2], RTLD_NOW);
        write_two(creat("first", 0600), (int (*)(int, const char*))(size_t)dlsym(plugin, "reopen"));
    } else if (strcmp(scenario, "flush-all") == 0) {
        read_lines_and_give_back_the_rest();
    } else {
        return write_without_appending();
    }
    return 0;
}
