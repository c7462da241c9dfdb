#include "workload.h"

#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>

static char data[4096];

static inline __attribute__((always_inline)) void inlined(int fd) {
    EXPECT(write(fd, data, 7) == 7); // site: inlined
}

static OWN_FRAME void leaf(int fd) {
    EXPECT(write(fd, data, 100) == 100); // site: leaf
}

static OWN_FRAME void one_way(int fd) {
    for (int count = 0; count < 30; ++count)
        leaf(fd);
}

static OWN_FRAME void another_way(int fd) {
    for (int count = 0; count < 12; ++count)
        leaf(fd);
}

static OWN_FRAME void known(char** unused) {
    (void)unused;
    const int fd = create("data");
    one_way(fd);
    another_way(fd);
    inlined(fd);
    EXPECT(pread(fd, data, 1000, 0) == 1000); // site: pread
    EXPECT(read(-1, data, 1) < 0);            // site: failure
    FILE* stream = fopen("text", "w");        // site: fopen
    EXPECT(setvbuf(stream, NULL, _IONBF, 0) == 0);
    for (int count = 0; count < 3; ++count)
        EXPECT(fprintf(stream, "%5d", count) == 5); // site: fprintf
    EXPECT(fputs("left for exit", fopen("late", "w")) >= 0);
}

static void killed(char** unused) {
    known(unused);
    raise(SIGKILL);
}

static void when_told(char** unused) {
    EXPECT(write(STDOUT_FILENO, "\n", 1) == 1);
    EXPECT(read(STDIN_FILENO, data, 1) == 1);
    known(unused);
    EXPECT(close(STDOUT_FILENO) == 0);
}

static void forks(char** unused) {
    (void)unused;
    const int fd = create("data");
    one_way(fd);
    const pid_t child = fork();
    if (child == 0) {
        another_way(fd);
        _exit(0);
    }
    EXPECT(waitpid(child, NULL, 0) == child);
}

static void many_files(char** arguments) {
    for (int number = 0; number < atoi(arguments[0]); ++number) {
        char name[32];
        snprintf(name, sizeof name, "file%d", number);
        const int fd = create(name);
        leaf(fd);
        EXPECT(close(fd) == 0);
    }
}

// Every path through the tree is a stack of its own.
static OWN_FRAME void branch(int fd, int depth) {
    if (depth == 0) {
        leaf(fd);
    } else {
        branch(fd, depth - 1);
        branch(fd, depth - 1);
    }
    EXPECT(fd >= 0);
}

static void many_stacks(char** arguments) {
    branch(create("/dev/null"), atoi(arguments[0]));
}

// In each pair, both ways reach the write at the same place on the stack. `shallow` also leaves the return addresses of
// `deep` intact, in its gap.
enum { RUN = 1000, RUNS = 6 };

static OWN_FRAME void left(int fd) {
    leaf(fd);
}

static OWN_FRAME void right(int fd) {
    leaf(fd);
    EXPECT(fd >= 0);
}

static OWN_FRAME void down_to(int fd, const char* bottom) {
    char* volatile gap = alloca((size_t)((char*)__builtin_frame_address(0) - bottom));
    (void)gap;
    leaf(fd);
}

static OWN_FRAME void shallow(int fd, const char* bottom) {
    down_to(fd, bottom);
}

static OWN_FRAME void deep(int fd, const char* bottom) {
    char room[512];
    __asm__ volatile("" : : "r"(room));
    down_to(fd, bottom);
}

static OWN_FRAME void across_gap(int fd, const char* bottom) {
    char room[1024];
    __asm__ volatile("" : : "r"(room));
    deep(fd, bottom);
}

#ifdef __x86_64__
// As the loader's own code does, this keeps its frame in rbx. The alignment makes a gap like that of `down_to`.
void realigned(int fd, void (*work)(int));
__asm__(".pushsection .text\n.type realigned, @function\nrealigned:\n.cfi_startproc\n"
        "push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset %rbx, -16\nmov %rsp, %rbx\n.cfi_def_cfa_register %rbx\n"
        "and $-1024, %rsp\ncall *%rsi\nmov %rbx, %rsp\npop %rbx\n.cfi_def_cfa %rsp, 8\nret\n"
        ".cfi_endproc\n.size realigned, .-realigned\n.popsection");
#else
static OWN_FRAME void realigned(int fd, void (*work)(int)) {
    work(fd);
}
#endif

static OWN_FRAME void wide(int fd) {
    char room[64];
    __asm__ volatile("" : : "r"(room));
    realigned(fd, leaf);
}

static OWN_FRAME void narrow(int fd) {
    realigned(fd, leaf);
}

static OWN_FRAME void at_boundary(int fd) {
    char room[16] __attribute__((aligned(1024)));
    __asm__ volatile("" : : "r"(room));
    for (int count = 0; count < RUN * RUNS; ++count) {
        void (*volatile way)(int) = count / RUN % 3 == 0 ? wide : narrow;
        way(fd);
    }
}

static OWN_FRAME void lookalikes(char** unused) {
    (void)unused;
    const int fd = create("/dev/null");
    const char* bottom = (char*)__builtin_frame_address(0) - 8192;
    for (int count = 0; count < RUN * RUNS; ++count)
        (count / RUN % 3 == 0 ? left : right)(fd);
    for (int count = 0; count < RUN * RUNS; ++count) {
        void (*volatile way)(int, const char*) = count / RUN % 3 == 0 ? across_gap : shallow;
        way(fd, bottom);
    }
    at_boundary(fd);
}

#ifndef STATIC
// Prints each plugin's address.
static void plugins(char** names) {
    const int fd = create("data");
    for (; *names; ++names) {
        void* plugin = dlopen(*names, RTLD_NOW);
        EXPECT(plugin && chdir("/") == 0);
        void (*work)(int) = (void (*)(int))dlsym(plugin, "work");
        work(fd);
        printf("%p\n", (void*)work);
        EXPECT(dlclose(plugin) == 0 && chdir(getenv("PWD")) == 0);
    }
}
#endif

int main(int argc, char** argv) {
    static const struct scenario scenarios[] = {{"known", known},
                                                {"killed", killed},
                                                {"when-told", when_told},
                                                {"forks", forks},
                                                {"many-files", many_files},
                                                {"many-stacks", many_stacks},
                                                {"lookalikes", lookalikes},
#ifndef STATIC
                                                {"plugins", plugins},
#endif
                                                {NULL, NULL}};
    EXPECT(argc > 1);
    return play(scenarios, argv);
}
