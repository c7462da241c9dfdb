/* Makes a site hot, so that the tracer patches it, and then does something that the patch must not disturb.
 * Usage: patched SCENARIO */
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { hot = 100, file_size = 1 << 20, threads = 4, calls_in_storm = 100000 };

static void warm_up(void) {
    char byte = 0;
    const int fd = open("/dev/zero", O_RDWR);
    for (int i = 0; i < hot; i++)
        MUST(read(fd, &byte, 1) == 1 && write(fd, &byte, 1) == 1 && pread(fd, &byte, 1, 0) == 1 &&
             pwrite(fd, &byte, 1, 0) == 1);
    close(fd);
}

static void write_bytes(const char* name, int count) {
    const int fd = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (int i = 0; i < count; i++)
        MUST(write(fd, "x", 1) == 1);
    close(fd);
}

static void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags) {
    const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    MUST(sigaction(signal, &action, NULL) == 0);
}

/* Each of these is `long f(fd, buffer, size)`, which reads. */
long read_checking_registers(long, void*, long), read_checking_carry(long, void*, long);
extern const unsigned char movable_read[], movable_read_end[];
__asm__(".text\n.p2align 4\n"
        "read_checking_registers:\n"
        "mov $0x1234, %r8\nmov $0x5678, %r9\nmov $0x9abc, %r10\nmov %rdx, -8(%rsp)\nmov %rsi, -16(%rsp)\n"
        "mov %rdi, -24(%rsp)\nmov $0, %eax\nsyscall\n"
        "cmp $0x1234, %r8\njne 1f\ncmp $0x5678, %r9\njne 1f\ncmp $0x9abc, %r10\njne 1f\n"
        "cmp %rdx, -8(%rsp)\njne 1f\ncmp %rsi, -16(%rsp)\njne 1f\ncmp %rdi, -24(%rsp)\njne 1f\nret\n"
        "1: mov $-1000, %rax\nret\n.p2align 4\n"
        "read_checking_carry:\n"
        "stc\nmov $0, %eax\nsyscall\njc 1f\nmov $-1000, %rax\n1: ret\n.p2align 4\n"
        "movable_read:\nmov $0, %eax\nsyscall\nret\nmovable_read_end:\n.p2align 4\n");
typedef long Read(long, void*, long);
static const unsigned char movable_code[] = {0xb8, 0, 0, 0, 0, 0x0f, 0x05, 0xc3};

static void read_often(Read* function) {
    char byte = 0;
    const int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < hot; i++)
        MUST(function(fd, &byte, 1) == 1);
    close(fd);
}

extern const char __executable_start[], etext[];
static int handled, zero, working;

static void read_in_handler(int signal, siginfo_t* info, void* context) {
    (void)signal, (void)info;
    const uintptr_t place = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
    MUST(place >= (uintptr_t)__executable_start && place < (uintptr_t)etext);
    char bytes[3];
    MUST(read(zero, bytes, 3) == 3);
    __atomic_fetch_add(&handled, 1, __ATOMIC_RELAXED);
}

/* Reads 1 to 7 bytes at a time, and writes each piece to the same place in a copy. */
static void* copy_pieces(void* number) {
    char name[16];
    snprintf(name, sizeof name, "copy%d", (int)(intptr_t)number);
    const int in = open("input", O_RDONLY), out = open(name, O_WRONLY | O_CREAT, 0600);
    for (long call = 0, offset = 0; call < calls_in_storm; call++) {
        unsigned char piece[7];
        const long size = 1 + call % 7;
        MUST((call % 2 ? read(in, piece, size) : read_checking_registers(in, piece, size)) == size);
        MUST(piece[0] == offset % 251 && pwrite(out, piece, size, offset) == size);
        offset += size;
    }
    __atomic_fetch_sub(&working, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void storm(void) {
    pthread_t workers[threads];
    zero = open("/dev/zero", O_RDONLY);
    handle(SIGUSR1, read_in_handler, SA_RESTART);
    working = threads;
    for (intptr_t i = 0; i < threads; i++)
        MUST(pthread_create(&workers[i], NULL, copy_pieces, (void*)i) == 0);
    for (int sent = 0; __atomic_load_n(&working, __ATOMIC_RELAXED) != 0; sent++) {
        pthread_kill(workers[sent % threads], SIGUSR1);
        usleep(20);
    }
    for (int i = 0; i < threads; i++)
        pthread_join(workers[i], NULL);
    printf("%d\n", handled);
}

static int ends[2], waiter, cleaned_up;

static int is_asleep(int tid) {
    char name[64], text[256] = "";
    snprintf(name, sizeof name, "/proc/self/task/%d/stat", tid);
    const int fd = open(name, O_RDONLY);
    MUST(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strstr(text, ") S") != NULL;
}

static pthread_t start_waiter(void* (*function)(void*)) {
    pthread_t thread;
    waiter = 0;
    MUST(pipe(ends) == 0 && pthread_create(&thread, NULL, function, NULL) == 0);
    while (!__atomic_load_n(&waiter, __ATOMIC_ACQUIRE) || !is_asleep(waiter))
        usleep(1000);
    return thread;
}

static void use_pipe(void) {
    char byte = 0;
    for (int i = 0; i < hot; i++)
        MUST(write(ends[1], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
    __atomic_store_n(&waiter, (int)syscall(SYS_gettid), __ATOMIC_RELEASE);
}

static void clean_up(void* unused) {
    (void)unused;
    cleaned_up = 1;
}

static void* wait_for_byte(void* unused) {
    char byte = 0;
    intptr_t result = 0;
    pthread_cleanup_push(clean_up, unused);
    use_pipe();
    result = read(ends[0], &byte, 1) == 1 ? 0 : errno;
    pthread_cleanup_pop(0);
    return (void*)result;
}

static void count_signal(int signal, siginfo_t* info, void* context) {
    (void)signal, (void)info, (void)context;
    __atomic_fetch_add(&handled, 1, __ATOMIC_RELAXED);
}

static intptr_t interrupt_with(int flags) {
    void* result = NULL;
    handled = 0;
    handle(SIGUSR1, count_signal, flags);
    const pthread_t thread = start_waiter(wait_for_byte);
    pthread_kill(thread, SIGUSR1);
    while (!__atomic_load_n(&handled, __ATOMIC_RELAXED))
        usleep(1000);
    MUST(write(ends[1], "x", 1) == 1);
    pthread_join(thread, &result);
    return (intptr_t)result;
}

static void blocked(void) {
    MUST(interrupt_with(0) == EINTR && interrupt_with(SA_RESTART) == 0);
    void* result = NULL;
    const pthread_t thread = start_waiter(wait_for_byte);
    MUST(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    MUST(result == PTHREAD_CANCELED && cleaned_up);
}

static char large[file_size];

static void* write_much(void* unused) {
    use_pipe();
    MUST(write(ends[1], large, sizeof large) == sizeof large);
    return unused;
}

/* Another site gets hot while a write is partly done. */
static void long_write(void) {
    const pthread_t thread = start_waiter(write_much);
    read_often(read_checking_registers);
    for (size_t left = sizeof large; left != 0;)
        left -= read(ends[0], large, left);
    pthread_join(thread, NULL);
}

static void* get_much_randomness(void* unused) {
    enum { size = 64 << 20 };
    void* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    __atomic_store_n(&waiter, 1, __ATOMIC_RELEASE);
    MUST(syscall(SYS_getrandom, memory, size, 0) == size);
    return unused;
}

/* A site gets hot while another thread is busy in the kernel. */
static void long_call(void) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, get_much_randomness, NULL) == 0);
    while (!__atomic_load_n(&waiter, __ATOMIC_ACQUIRE))
        usleep(1000);
    usleep(5000);
    read_often(read_checking_registers);
    pthread_join(thread, NULL);
}

/* The call that unmaps the stubs comes from a patched site. */
static void unmap_stubs(void) {
    char line[512], permissions[8];
    const int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < hot; i++)
        MUST(syscall(SYS_read, fd, line, 1) == 1);
    unsigned long start = 0, end = 0, inode = 0, stubs = 0;
    for (FILE* maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (sscanf(line, "%lx-%lx %7s %*s %*s %lu", &start, &end, permissions, &inode) == 4 && permissions[2] == 'x' &&
            inode == 0 && !strchr(line, '['))
            stubs = start;
    MUST(stubs != 0 && syscall(SYS_munmap, stubs, 4096) == 0);
}

static void await_success(int child) {
    int status = -1;
    MUST(waitpid(child, &status, 0) == child && status == 0);
}

/* Parent and children take turns at one position. */
static void family(char* program) {
    const int fd = open("shared", O_WRONLY | O_CREAT, 0600);
    for (int turn = 0; turn < 3; turn++) {
        for (int i = 0; i < 1000; i++)
            MUST(write(fd, "p", 1) == 1);
        const int child = turn == 1 ? vfork() : fork(); // NOLINT
        if (child == 0) {
            for (int i = 0; i < 1000; i++)
                MUST(write(fd, "c", 1) == 1);
            _exit(0);
        }
        await_success(child);
    }
    write_bytes("execed", 500);
    execl(program, program, "append", NULL);
    MUST(0);
}

static void code(void) {
    read_often(read_checking_carry);

    unsigned char* generated = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(generated + 64, movable_code, sizeof movable_code);
    MUST(mprotect(generated, 4096, PROT_READ | PROT_EXEC) == 0);
    read_often((Read*)(generated + 64));
    MUST(memcmp(generated + 64, movable_code, sizeof movable_code) == 0);

    /* Other code takes the place of a file's, as after dlclose and dlopen. */
    unsigned char page[4096], *place = NULL;
    for (int round = 0; round < 3; round++) {
        memset(page, 0xcc, sizeof page);
        memcpy(page + 64 + round, movable_code, sizeof movable_code);
        const int fd = open("code", O_RDWR | O_CREAT | O_TRUNC, 0700);
        MUST(write(fd, page, sizeof page) == sizeof page);
        place = mmap(place, sizeof page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
        read_often((Read*)(place + 64 + round));
        MUST(munmap(place, sizeof page) == 0 && close(fd) == 0);
    }

    /* A program that is about to change its code finds it as it was. */
    read_often((Read*)movable_read);
    void* own_page = (void*)((uintptr_t)movable_read & -4096UL);
    MUST(mprotect(own_page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    MUST(memcmp(movable_read, movable_code, sizeof movable_code) == 0);
}

static void own_base(int by_instruction) {
    enum { set_gs = 0x1001, get_gs = 0x1004 };
    uintptr_t base = 1;
    memset(large, 0x7f, sizeof large);
    warm_up();
    if (by_instruction)
        __asm__ volatile("wrgsbase %0" ::"r"(large));
    else
        MUST(syscall(SYS_arch_prctl, get_gs, &base) == 0 && base == 0 && syscall(SYS_arch_prctl, set_gs, large) == 0);
    warm_up();
    MUST(syscall(SYS_arch_prctl, get_gs, &base) == 0 && base == (uintptr_t)large);
    MUST(large[0] == 0x7f && memcmp(large, large + 1, sizeof large - 1) == 0);
}

/* Kills for any call that is not made from the program's own code, and for shmat. */
static void confine(void) {
    enum { load = 0x20, if_equal = 0x15, if_at_least = 0x35, finish = 0x06, number = 0, place = 8 };
    const struct {
        uint16_t code;
        uint8_t then, otherwise;
        uint32_t value;
    } filter[] = {{load, 0, 0, number},
                  {if_equal, 4, 0, SYS_shmat},
                  {load, 0, 0, place},
                  {if_at_least, 0, 2, (uint32_t)(uintptr_t)__executable_start},
                  {if_at_least, 1, 0, (uint32_t)(uintptr_t)etext},
                  {finish, 0, 0, 0x7fff0000},
                  {finish, 0, 0, 0x80000000}};
    const struct {
        unsigned short size;
        const void* filter;
    } program = {sizeof filter / sizeof *filter, filter};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, 2, &program) == 0);
}

/* Answers each line of its input by writing a thousand bytes. */
static void serve(void) {
    const int fd = open("log", O_WRONLY | O_CREAT, 0600);
    warm_up();
    printf("%d\n", getpid());
    fflush(stdout);
    for (char line[2]; read(STDIN_FILENO, line, 2) == 2;) {
        for (int i = 0; i < 1000; i++)
            MUST(write(fd, "x", 1) == 1);
        if (line[0] == 'k')
            raise(SIGKILL);
        MUST(write(STDOUT_FILENO, "done\n", 5) == 5);
    }
}

int main(int argc, char** argv) {
    const char* scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "storm") == 0) {
        storm();
    } else if (strcmp(scenario, "blocked") == 0) {
        blocked();
    } else if (strcmp(scenario, "long_write") == 0) {
        long_write();
    } else if (strcmp(scenario, "long_call") == 0) {
        long_call();
    } else if (strcmp(scenario, "unmap_stubs") == 0) {
        unmap_stubs();
    } else if (strcmp(scenario, "family") == 0) {
        family(argv[0]);
    } else if (strcmp(scenario, "append") == 0) {
        write_bytes("execed", 500);
    } else if (strcmp(scenario, "code") == 0) {
        code();
    } else if (strncmp(scenario, "base", 4) == 0) {
        own_base(scenario[4] != '\0');
    } else if (strcmp(scenario, "filter") == 0) {
        warm_up();
        confine();
        warm_up();
        execl(argv[0], argv[0], "append", NULL);
    } else if (strcmp(scenario, "limit") == 0) {
        warm_up();
        MUST(setrlimit(RLIMIT_AS, &(struct rlimit){32 << 20, 32 << 20}) == 0 && malloc(8 << 20));
        warm_up();
    } else if (strcmp(scenario, "clock") == 0) {
        warm_up();
        MUST(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
        warm_up();
    } else {
        serve();
    }
    return 0;
}
