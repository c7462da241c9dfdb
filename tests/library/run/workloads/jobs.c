// Programs that end in various ways, after ten writes of 100 bytes, and programs that outgrow a recording.
#include "workload.h"

#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>

static void work(void) {
    const int fd = create("file");
    for (int round = 0; round < 10; ++round)
        put(fd, 100);
}

static void is_killed(void) {
    work();
    raise(SIGKILL);
}

static void crashes(void) {
    work();
    EXPECT(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    *(volatile int*)opaque(0) = 0;
}

static void exits_at_once(void) {
    work();
    _exit(3);
}

static void executes(void) {
    work();
    EXPECT(execlp("sh", "sh", "-c", "echo four >> file; exit 4", NULL) == 0);
}

static void executes_unmeasured(void) {
    work();
    EXPECT(execle("/bin/true", "true", NULL, (char*[]){NULL}) == 0);
}

static void forks_with_full_buffer(void) {
    EXPECT(fputs("four", stdout) >= 0);
    const pid_t child = fork();
    if (child != 0)
        await_success(child);
}

// Goes on when its input ends.
static void pauses(void) {
    work();
    EXPECT(write(STDOUT_FILENO, "ready", 5) == 5);
    char byte;
    EXPECT(read(STDIN_FILENO, &byte, 1) == 0);
    write_new_file("later", 1);
}

static void spawns_with_preload_alone(void) {
    char* preload = NULL;
    EXPECT(asprintf(&preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD")) > 0 && clearenv() == 0);
    char* const arguments[] = {"sh", "-c", "echo four > file", NULL};
    pid_t child = 0;
    EXPECT(posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, (char*[]){preload, NULL}) == 0);
    await_success(child);
}

static void many_files(void) {
    write_many_files(2000, 10);
}

static void many_calls(void) {
    const int fd = open("/dev/null", O_WRONLY);
    for (int round = 0; round < 5000000; ++round)
        put(fd, 1);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(work),
                                   SCENARIO(is_killed),
                                   SCENARIO(crashes),
                                   SCENARIO(exits_at_once),
                                   SCENARIO(executes),
                                   SCENARIO(executes_unmeasured),
                                   SCENARIO(forks_with_full_buffer),
                                   SCENARIO(pauses),
                                   SCENARIO(spawns_with_preload_alone),
                                   SCENARIO(many_files),
                                   SCENARIO(many_calls)};
    return perform(argv, all, COUNT(all));
}
