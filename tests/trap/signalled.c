/* Prints what signals did to it. Usage: signalled handlers, stops, timeout, or CALL SIGNAL DISPOSITION */
#include "workload.h"

#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

static volatile sig_atomic_t handled;
static volatile sig_atomic_t sum_of_values;
static sigjmp_buf after_fault;

static void on_signal(int signal, siginfo_t* info, void* context) {
    (void)context;
    handled++;
    if (info->si_code == SI_QUEUE)
        sum_of_values += info->si_value.sival_int;
    if (signal == SIGSEGV)
        siglongjmp(after_fault, 1);
}

static void handle(int signal, int flags) {
    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | flags};
    MUST(sigaction(signal, &action, NULL) == 0);
}

static void use_handlers(void) {
    const int raised[] = {SIGUSR1, SIGTRAP, SIGSYS, SIGTSTP, SIGCONT, SIGCHLD};
    for (size_t index = 0; index < sizeof raised / sizeof *raised; index++) {
        handle(raised[index], 0);
        raise(raised[index]);
    }
    printf("raised: %d\n", handled);

    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGRTMIN);
    handle(SIGRTMIN, 0);
    sigprocmask(SIG_BLOCK, &held, NULL);
    for (int value = 1; value <= 10; value++)
        MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = value}) == 0);
    sigprocmask(SIG_UNBLOCK, &held, NULL);
    printf("queued: %d\n", sum_of_values);

    handle(SIGSEGV, 0);
    volatile char* forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sigsetjmp(after_fault, 1) == 0)
        *forbidden = 1;
    else
        puts("fault: caught");
}

static void stop_and_continue_a_child(void) {
    int ends[2];
    char byte = 0;
    int status = 0;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    const pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        while (read(ends[1], &byte, 1) == 1)
            write_pieces(ends[1], 1, 1);
        _exit(7);
    }
    const int stops[] = {SIGSTOP, SIGTSTP};
    for (int index = 0; index < 2; index++) {
        kill(child, stops[index]);
        MUST(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        write_pieces(ends[0], 1, 1);
        const int answers = poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 100);
        printf("stopped by %s, %s\n", sigabbrev_np(WSTOPSIG(status)), answers == 0 ? "silent" : "still answering");
        kill(child, SIGCONT);
        MUST(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
        MUST(read(ends[0], &byte, 1) == 1);
    }
    close(ends[0]);
    MUST(waitpid(child, &status, 0) == child);
    printf("exit status %d\n", WEXITSTATUS(status));
}

static void await_parent_asleep(void) {
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/stat", getppid());
    const int fd = open(name, O_RDONLY);
    for (char text[512] = ""; !strstr(text, ") S "); usleep(1000))
        MUST(pread(fd, text, sizeof text - 1, 0) > 0);
    close(fd);
}

static int epoll_one(int fd, int timeout_ms) {
    struct epoll_event event = {.events = EPOLLIN};
    const int set = epoll_create1(0);
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) == 0);
    return epoll_wait(set, &event, 1, timeout_ms);
}

static long block_in(const char* call, int fd) {
    char byte = 0;
    if (strcmp(call, "epoll_wait") == 0)
        return epoll_one(fd, -1);
    if (strcmp(call, "poll") == 0)
        return poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1);
    if (strcmp(call, "timed_recv") == 0) {
        MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 600}, sizeof(struct timeval)) == 0);
        return recv(fd, &byte, 1, 0);
    }
    return read(fd, &byte, 1);
}

/* The signal comes while the call is blocked, and a byte comes only when the signal has had its effect. */
static void interrupt(const char* call, int number, const char* disposition) {
    if (strcmp(disposition, "ignored") == 0)
        signal(number, SIG_IGN);
    else if (strcmp(disposition, "default") != 0)
        handle(number, strcmp(disposition, "restarting") == 0 ? SA_RESTART : 0);
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (fork() == 0) {
        await_parent_asleep();
        kill(getppid(), number);
        await_parent_asleep();
        write_pieces(ends[1], 1, 1);
        _exit(0);
    }
    const long result = block_in(call, ends[0]);
    printf("%s, %d handled\n", result == 1 ? "completed" : strerrorname_np(errno), handled);
    wait(NULL);
}

/* The sender gives up after a hundred times the timeout, and ends the wait with a byte. */
static void time_out_among_ignored_signals(void) {
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    const pid_t sender = fork();
    if (sender == 0) {
        for (int sent = 0; sent < 1000; sent++) {
            kill(getppid(), SIGWINCH);
            usleep(10000);
        }
        write_pieces(ends[1], 1, 1);
        _exit(0);
    }
    const int result = epoll_one(ends[0], 100);
    puts(result == 0 ? "timed out" : result == 1 ? "never timed out" : strerrorname_np(errno));
    kill(sender, SIGKILL);
    wait(NULL);
}

int main(int argc, char** argv) {
    MUST(argc >= 2);
    if (argc == 4)
        interrupt(argv[1], atoi(argv[2]), argv[3]);
    else if (strcmp(argv[1], "handlers") == 0)
        use_handlers();
    else if (strcmp(argv[1], "stops") == 0)
        stop_and_continue_a_child();
    else
        time_out_among_ignored_signals();
    return 0;
}
