// Situations in which a careless wrapper hangs, crashes, miscounts or changes what the program sees.
#include "workload_threads.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#if !__GLIBC_PREREQ(2, 34)
#define _Fork fork
#define close_range(first, last, flags) syscall(436, first, last, flags)
#define closefrom(first) close_range(first, UINT_MAX, 0)
#endif

static int pipe_ends[2];
static atomic_long handled;
static atomic_bool stopping;
static sigjmp_buf escape;
static pthread_barrier_t barrier;

static void alarm_after(long microseconds, void (*handler)(int)) {
    signal(SIGALRM, handler);
    EXPECT(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, microseconds}}, NULL) == 0);
}

static void write_in_handler(int number) {
    (void)number;
    put(shared_fd, 3);
    write_new_file("handler", 1);
    if (++handled < 1000)
        alarm_after(50, write_in_handler);
}

// Prints how many writes the handler interrupted or came between.
static void signal_handler(void) {
    shared_fd = open("/dev/null", O_WRONLY);
    alarm_after(50, write_in_handler);
    long writes = 0;
    for (; handled < 1000; ++writes)
        put(shared_fd, 1);
    printf("%ld", writes);
}

static void jump_out(int number) {
    siglongjmp(escape, number);
}

static void long_jump(void) {
    EXPECT(pipe(pipe_ends) == 0);
    shared_fd = create("file");
    while (handled < 20) {
        char byte;
        if (sigsetjmp(escape, 1) == 0) {
            alarm_after(1000, jump_out);
            EXPECT(read(pipe_ends[0], &byte, 1) == INT_MAX);
        }
        put(shared_fd, 10);
        ++handled;
    }
}

static void* write_until_stopped(void* unused) {
    for (; !stopping; ++handled) {
        const int fd = open("/dev/null", O_WRONLY);
        put(fd, 1);
        close(fd);
    }
    return unused;
}

// Prints how many writes the threads made.
static void fork_among_threads(void) {
    shared_fd = create("children");
    const pthread_t threads[] = {start_thread(write_until_stopped, NULL), start_thread(write_until_stopped, NULL)};
    for (int round = 0; round < 21; ++round) {
        // Only the first runs the atfork handlers.
        const pid_t child = round % 3 == 0   ? fork()
                            : round % 3 == 1 ? _Fork()
                                             : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        if (child == 0) {
            put(shared_fd, 10);
            write_new_file("new", 1);
            _exit(0);
        }
        await_success(child);
    }
    stopping = 1;
    join(threads[0]);
    join(threads[1]);
    printf("%ld", (long)handled);
}

static void vfork_redirects(void) {
    const int kept = create("parent");
    const int other = create("child");
    put(kept, 100);
    const pid_t child = vfork();
    if (child == 0) {
        dup2(other, kept);
        dup2(other, STDOUT_FILENO);
        close(other);
        execlp("echo", "echo", "four", NULL);
        _exit(1);
    }
    await_success(child);
    put(kept, 100);
    put(other, 1);
}

static void closes_everything(void) {
    put(create("loop"), 1);
    for (int fd = 3; fd < 1024; ++fd)
        EXPECT((close(fd) == 0) == (fd == 3));
    EXPECT(create("closefrom") == 3);
    put(3, 2);
    closefrom(3);
    EXPECT(create("close_range") == 3);
    put(3, 3);
    EXPECT(close_range(0, UINT_MAX, 0) == 0 && create("last") == 0);
    write_many_files(300, 10); // the recording has to grow
    put(0, 4);
    EXPECT(dup(0) == 1);
}

static void highest_descriptor(void) {
    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    // The kernel's own table would take gigabytes under the limit of some containers.
    limit.rlim_cur = limit.rlim_max < 1 << 20 ? limit.rlim_max : 1 << 20;
    EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    const int highest = (int)limit.rlim_cur - 1;
    EXPECT(dup2(create("file"), highest) == highest);
    put(highest, 100);
    FILE* stream = fdopen(highest, "w");
    EXPECT(stream && fputs("stream", stream) >= 0 && fclose(stream) == 0);
    const int invalid[] = {highest, highest + 1, INT_MAX, -1, AT_FDCWD, INT_MIN};
    for (size_t index = 0; index < COUNT(invalid); ++index) {
        EXPECT(write(invalid[index], "x", 1) == -1 && errno == EBADF);
        EXPECT(dup(invalid[index]) == -1 && close(invalid[index]) == -1 && errno == EBADF);
    }
}

static void no_descriptor_left(void) {
    EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, 4}) == 0);
    write_many_files(300, 10);
}

#define EXPECT_FAULT(call) EXPECT((call) == -1 && errno == EFAULT)

static void bad_pointers(void) {
    const int fd = create("file");
    put(fd, 10);
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    void* const pointers[] = {NULL, mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    for (size_t index = 0; index < COUNT(pointers); ++index) {
        void* bad = pointers[index];
        struct stat status;
        EXPECT_FAULT(open(bad, O_RDONLY));
        EXPECT_FAULT(openat(AT_FDCWD, bad, O_RDONLY));
        EXPECT_FAULT(stat(bad, &status));
        EXPECT_FAULT(stat("file", bad));
        EXPECT_FAULT(rename("file", bad));
        EXPECT_FAULT(chdir(bad));
        EXPECT_FAULT(pipe(bad));
        EXPECT_FAULT(pread(fd, bad, 1, 0));
        EXPECT_FAULT(writev(fd, bad, 1));
        EXPECT_FAULT(sendmsg(ends[0], bad, 0));
        EXPECT_FAULT(sendmmsg(ends[0], bad, 1, 0));
        EXPECT_FAULT(syscall(SYS_openat, AT_FDCWD, bad, O_RDONLY));
        EXPECT(fopen(bad, "r") == NULL && errno == EFAULT);
    }
    EXPECT_FAULT(sendfile64(ends[0], fd, pointers[1], 1));
}

static void bad_environment(void) {
    char* const arguments[] = {"true", NULL};
    char* const variables[] = {(char*)opaque(8), NULL};
    EXPECT_FAULT(execve("/bin/true", arguments, (char**)opaque(8)));
    EXPECT_FAULT(execve("/bin/true", arguments, variables));
    EXPECT(posix_spawn(NULL, "/bin/true", NULL, NULL, arguments, variables) == EFAULT);
    write_new_file("file", 10);
}

static void bad_control_block(void) {
    aio_context_t context = 0;
    EXPECT(syscall(SYS_io_setup, 4, &context) == 0);
    EXPECT_FAULT(syscall(SYS_io_submit, context, 1, 8));
    struct iocb* block = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *block = (struct iocb){
        .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = create("file"), .aio_buf = (size_t)block, .aio_nbytes = 10};
    struct io_event event;
    EXPECT(syscall(SYS_io_submit, context, 1, &block) == 1);
    EXPECT(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1 && munmap(block, 4096) == 0);
    EXPECT_FAULT(syscall(SYS_io_submit, context, 1, &block));
}

static void* succeed_without_errno(void* unused) {
    errno = EDOM;
    int ends[2];
    char byte;
    struct stat status;
    EXPECT(pipe(ends) == 0 && write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1);
    const int fd = create("file");
    EXPECT(write(fd, "x", 1) == 1 && lseek(fd, 0, SEEK_SET) == 0 && fstat(fd, &status) == 0 && close(dup(fd)) == 0);
    write_many_files(300, 1);
    EXPECT(errno == EDOM);
    return unused;
}

static void keeps_errno(void) {
    EXPECT(errno == 0);
    EXPECT(dlopen("/nowhere/libmissing.so", RTLD_NOW) == NULL);
    succeed_without_errno(NULL);
    EXPECT(dlerror() != NULL);
    join(start_thread(succeed_without_errno, NULL));
    EXPECT(open("missing", O_RDONLY) == -1 && errno == ENOENT);
    EXPECT(fopen("file/below", "r") == NULL && errno == ENOTDIR);
    EXPECT(execl("missing", "missing", NULL) == -1 && errno == ENOENT);
}

// The calls of getsid mark the steady state in a trace.
static void steady_state(void) {
    const int fd = create("file");
    const int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    FILE* stream = fopen("stream", "w");
    EXPECT(stream && pipe(pipe_ends) == 0);
    for (int round = 0; round < 120; ++round) {
        // By then the histograms and the heat maps have their full size.
        if (round == 19)
            usleep(300000);
        if (round == 20)
            getsid(0);
        char byte;
        put(fd, 1);
        put(log, 1);
        put(pipe_ends[1], 1);
        EXPECT(pread(fd, &byte, 1, round) == 1 && readv(pipe_ends[0], &(struct iovec){&byte, 1}, 1) == 1);
        EXPECT(fputc('x', stream) == 'x' && fflush(stream) == 0);
    }
    getsid(0);
}

static pthread_key_t farewell;

static void* write_briefly(void* unused) {
    put(shared_fd, 1);
    pthread_setspecific(farewell, &farewell);
    return unused;
}

static void short_threads(void) {
    shared_fd = create("file");
    EXPECT(pthread_key_create(&farewell, clean_up) == 0);
    for (int round = 0; round < 1000; ++round) {
        const pthread_t pair[] = {start_thread(write_briefly, NULL), start_thread(write_briefly, NULL)};
        join(pair[0]);
        join(pair[1]);
    }
}

static void* write_in_sequence(void* start) {
    pthread_barrier_wait(&barrier);
    for (long index = 0; index < 2000; ++index)
        EXPECT(pwrite(shared_fd, "x", 1, (long)start + index) == 1);
    return NULL;
}

static void eight_threads(void) {
    shared_fd = create("file");
    pthread_t threads[8];
    EXPECT(pthread_barrier_init(&barrier, NULL, COUNT(threads)) == 0);
    for (size_t index = 0; index < COUNT(threads); ++index)
        threads[index] = start_thread(write_in_sequence, (void*)(10000 * (index + 1)));
    for (size_t index = 0; index < COUNT(threads); ++index)
        join(threads[index]);
}

static void* use_little_stack(void* unused) {
    // The program's own share of the 16 KiB.
    volatile char taken[6 * 1024];
    taken[0] = 1;
    write_many_files(300, 1);
    put(STDOUT_FILENO, taken[0]);
    FILE* stream = fopen("stream", "w");
    EXPECT(stream && fputs("text", stream) >= 0 && fclose(stream) == 0);
    return unused;
}

static void tiny_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    EXPECT(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    EXPECT(pthread_create(&thread, &attributes, use_little_stack, NULL) == 0);
    join(thread);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {
        SCENARIO(signal_handler),     SCENARIO(long_jump),         SCENARIO(fork_among_threads),
        SCENARIO(vfork_redirects),    SCENARIO(closes_everything), SCENARIO(highest_descriptor),
        SCENARIO(no_descriptor_left), SCENARIO(bad_pointers),      SCENARIO(bad_environment),
        SCENARIO(bad_control_block),  SCENARIO(keeps_errno),       SCENARIO(steady_state),
        SCENARIO(short_threads),      SCENARIO(eight_threads),     SCENARIO(tiny_stack)};
    return perform(argv, all, COUNT(all));
}
