// Installs a seccomp filter and goes on working. Each scenario writes 1,000 bytes before that, and 20,000 after.
#include "library/run/workloads/workload.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ON(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name) ON(name, SECCOMP_RET_ALLOW)
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, action)
#define BAREST LOAD(nr), ALLOW(openat), ALLOW(write), ALLOW(close), ALLOW(exit_group)

static char** rest_of_command;

static void install(struct sock_filter* instructions, size_t count) {
    write_new_file("before", 1000);
    struct sock_fprog program = {count, instructions};
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (getenv("BY_SYSCALL"))
        EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
    else
        EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void* work(void* unused) {
    write_many_files(2000, 10);
    return unused;
}

static void allows_only_its_own_calls(void) {
    struct sock_filter filter[] = {BAREST, OTHERWISE(SECCOMP_RET_KILL_PROCESS)};
    install(filter, COUNT(filter));
    work(NULL);
}

// fcntl is allowed for one command, which is not the monitor's.
static void looks_at_arguments(void) {
    struct sock_filter filter[] = {LOAD(nr),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 2),
                                   LOAD(args[1]),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_GETFD, 0, 1),
                                   OTHERWISE(SECCOMP_RET_ALLOW),
                                   OTHERWISE(SECCOMP_RET_KILL_PROCESS)};
    const int fd = (int)syscall(SYS_dup, create("inherited"));
    install(filter, COUNT(filter));
    const pid_t child = fork();
    if (child == 0) {
        for (int count = 0; count < 2000; ++count)
            put(fd, 10);
        _exit(0);
    }
    await_success(child);
}

static void forks(void) {
    struct sock_filter filter[] = {BAREST, ALLOW(clone), ALLOW(set_robust_list), ALLOW(wait4),
                                   OTHERWISE(SECCOMP_RET_KILL_PROCESS)};
    install(filter, COUNT(filter));
    const pid_t child = fork();
    if (child == 0) {
        work(NULL);
        exit(0);
    }
    await_success(child);
}

static void* work_in_half(void* start) {
    pthread_barrier_wait(start);
    const int fd = open("/dev/null", O_WRONLY);
    for (int count = 0; count < 1000; ++count)
        put(fd, 10);
    pthread_barrier_wait(start);
    pause();
    return NULL;
}

static void has_threads(void) {
    static pthread_barrier_t barrier;
    pthread_t threads[2];
    EXPECT(pthread_barrier_init(&barrier, NULL, 3) == 0);
    for (size_t index = 0; index < COUNT(threads); ++index)
        EXPECT(pthread_create(&threads[index], NULL, work_in_half, &barrier) == 0);
    struct sock_filter filter[] = {LOAD(nr), ON(gettid, SECCOMP_RET_KILL_PROCESS), ON(tgkill, SECCOMP_RET_KILL_PROCESS),
                                   ON(mmap, SECCOMP_RET_TRAP), OTHERWISE(SECCOMP_RET_ALLOW)};
    install(filter, COUNT(filter));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static void forbids_the_unneeded(void) {
    struct sock_filter filter[] = {LOAD(nr), ON(ptrace, SECCOMP_RET_KILL_PROCESS), ON(mount, SECCOMP_RET_ERRNO | EPERM),
                                   OTHERWISE(SECCOMP_RET_ALLOW)};
    install(filter, COUNT(filter));
    if (*rest_of_command)
        execvp(*rest_of_command, rest_of_command);
    work(NULL);
}

static void forbids_what_a_start_needs(void) {
    struct sock_filter filter[] = {LOAD(nr), ON(uname, SECCOMP_RET_KILL_PROCESS), OTHERWISE(SECCOMP_RET_ALLOW)};
    install(filter, COUNT(filter));
    execvp(*rest_of_command, rest_of_command);
}

// libseccomp asks in these ways what the kernel can do.
static void fails_to_install(void) {
    struct sock_filter without_end[] = {OTHERWISE(SECCOMP_RET_KILL_PROCESS), LOAD(nr)};
    struct sock_fprog program = {COUNT(without_end), without_end};
    write_new_file("before", 1000);
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1 && errno == EINVAL);
    EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1 && errno == EFAULT);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == -1 && errno == EINVAL);
    work(NULL);
}

static void is_strict(void) {
    write_new_file("before", 1000);
    const int fd = create("after");
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    put(fd, 10);
    syscall(SYS_exit, 0);
}

// The child's filter is not the parent's, whose next child can load the library.
static void has_a_filtered_vfork_child(void) {
    struct sock_filter filter[] = {BAREST, OTHERWISE(SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog program = {COUNT(filter), filter};
    write_new_file("before", 1000);
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    const pid_t child = vfork();
    if (child == 0)
        _exit(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
    await_success(child);
    execvp(*rest_of_command, rest_of_command);
}

// Each high descriptor needs memory of the monitor's.
static void forks_without_getpid(void) {
    struct sock_filter filter[] = {LOAD(nr), ON(getpid, SECCOMP_RET_KILL_PROCESS), OTHERWISE(SECCOMP_RET_ALLOW)};
    install(filter, COUNT(filter));
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        for (int count = 0; count < 500; ++count) {
            FILE* stream = fopen("/dev/null", "w");
            EXPECT(stream && fwrite("0123456789012345678901234567890123456789", 1, 40, stream) == 40);
        }
        exit(0);
    }
    await_success(child);
}

static void only_works(void) {
    work(NULL);
}

int main(int count, char** arguments) {
    rest_of_command = arguments + (count > 1 ? 2 : 1);
    const struct Scenario scenarios[] = {SCENARIO(allows_only_its_own_calls),
                                         SCENARIO(looks_at_arguments),
                                         SCENARIO(forks),
                                         SCENARIO(has_threads),
                                         SCENARIO(forbids_the_unneeded),
                                         SCENARIO(forbids_what_a_start_needs),
                                         SCENARIO(fails_to_install),
                                         SCENARIO(is_strict),
                                         SCENARIO(has_a_filtered_vfork_child),
                                         SCENARIO(forks_without_getpid),
                                         SCENARIO(only_works)};
    return perform(arguments, scenarios, COUNT(scenarios));
}
