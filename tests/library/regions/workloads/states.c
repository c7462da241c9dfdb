/* Usage: states SCENARIO */
#include <errno.h>
#include <fcntl.h>
#include <iogauge/states.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static int sink;
static char data[4096];

static void put(size_t bytes) {
    if (write(sink, data, bytes) != (ssize_t)bytes)
        abort();
}

static void nested(void) {
    put(1);
    IOGAUGE_ENTER("outer");
    put(10);
    for (int round = 0; round < 2; round++) {
        IOGAUGE_SCOPE_AS(IOGAUGE_COLL, "inner");
        put(100);
        usleep(20000);
        IOGAUGE_VALUE("round", round - 1);
    }
    FILE* stream = fopen("/dev/zero", "r");
    if (!stream || setvbuf(stream, data, _IOFBF, sizeof data) != 0 || fgetc(stream) != 0 || fclose(stream) != 0)
        abort();
    errno = EDOM;
    IOGAUGE_EVENT("done");
    IOGAUGE_EXIT("outer");
    if (errno != EDOM)
        abort();
    put(1000);
}

static void descend(int depth) {
    IOGAUGE_ENTER("descend");
    if (depth > 1)
        descend(depth - 1);
    else
        usleep(20000);
    put(1);
    IOGAUGE_EXIT("descend");
}

static void recursive(void) {
    IOGAUGE_SCOPE("all");
    descend(1000);
}

static void misnested(void) {
    IOGAUGE_ENTER("a");
    IOGAUGE_ENTER("b");
    put(1);
    IOGAUGE_EXIT("a");
    put(10);
    IOGAUGE_EXIT("b");
    IOGAUGE_EXIT("never entered");
}

static void leave_open(void) {
    put(1);
    IOGAUGE_ENTER("outer");
    IOGAUGE_ENTER("inner");
    put(10);
    IOGAUGE_EXIT("inner");
    IOGAUGE_ENTER("inner");
    put(100);
    usleep(50000);
}

static void killed(void) {
    leave_open();
    raise(SIGKILL);
}

/* No launcher sees this one end. */
static void child_killed(void) {
    if (fork() == 0) {
        leave_open();
        put(0);
        raise(SIGKILL);
    }
    wait(NULL);
}

static void* forgetful_thread(void* unused) {
    put(1);
    IOGAUGE_ENTER("forgotten");
    put(10);
    return unused;
}

static void threads(void) {
    IOGAUGE_ENTER("main");
    for (int round = 0; round < 20; round++) {
        pthread_t started[2];
        for (int index = 0; index < 2; index++)
            pthread_create(&started[index], NULL, forgetful_thread, NULL);
        for (int index = 0; index < 2; index++)
            pthread_join(started[index], NULL);
    }
    IOGAUGE_EXIT("main");
}

static void forks(void) {
    IOGAUGE_ENTER("before");
    put(1);
    const pid_t child = fork();
    IOGAUGE_ENTER("after");
    put(child == 0 ? 10 : 100);
    IOGAUGE_EXIT("after");
    IOGAUGE_EXIT("before");
    wait(NULL);
}

static void too_much(void) {
    char name[32];
    IOGAUGE_ENTER("all");
    for (int depth = 0; depth < 70000; depth++)
        IOGAUGE_ENTER("deep");
    for (int depth = 0; depth < 70000; depth++)
        IOGAUGE_EXIT("deep");
    for (int number = 0; number < 70000; number++) {
        sprintf(name, "%d", number);
        IOGAUGE_SCOPE(name);
    }
    put(1);
    IOGAUGE_EXIT("all");
    put(10);
}

static void names(void) {
    static char long_name[2001];
    memset(long_name, 'x', sizeof long_name - 1);
    const char* const all[] = {"=a,\"b\"\n\033[1m\xff", long_name, NULL};
    for (int index = 0; index < 3; index++) {
        IOGAUGE_SCOPE(all[index]);
    }
}

static volatile sig_atomic_t signals;
static sigjmp_buf escape;

static void on_alarm(int number) {
    (void)number;
    IOGAUGE_ENTER("handler");
    IOGAUGE_EXIT("handler");
    signals++;
}

static void jump_on_alarm(int number) {
    signals++;
    siglongjmp(escape, number);
}

static void interrupt_with(void (*handler)(int)) {
    static long rounds;
    const struct itimerval often = {{0, 200}, {0, 200}};
    if (sigsetjmp(escape, 1) == 0) {
        signal(SIGALRM, handler);
        setitimer(ITIMER_REAL, &often, NULL);
    }
    for (; signals < 100; rounds++) {
        IOGAUGE_ENTER("loop");
        IOGAUGE_EXIT("loop");
    }
    signal(SIGALRM, SIG_IGN);
    IOGAUGE_ENTER("afterwards");
    put(7);
    IOGAUGE_EXIT("afterwards");
    printf("%ld\n", rounds);
}

static void interrupted(void) {
    interrupt_with(on_alarm);
}

static void jumps(void) {
    interrupt_with(jump_on_alarm);
}

int main(int count, char** arguments) {
    static const struct {
        const char* name;
        void (*play)(void);
    } scenarios[] = {{"nested", nested},           {"recursive", recursive},
                     {"misnested", misnested},     {"exits", leave_open},
                     {"killed", killed},           {"child_killed", child_killed},
                     {"threads", threads},         {"forks", forks},
                     {"too_much", too_much},       {"names", names},
                     {"interrupted", interrupted}, {"jumps", jumps}};
    sink = open("written", O_WRONLY | O_CREAT, 0600);
    for (size_t index = 0; count == 2 && index < sizeof scenarios / sizeof *scenarios; index++)
        if (strcmp(arguments[1], scenarios[index].name) == 0) {
            scenarios[index].play();
            return 0;
        }
    return 2;
}
