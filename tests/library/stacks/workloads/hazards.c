// Each scenario checks for itself that it has come to no harm.
#include "workload.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

static int out;

static OWN_FRAME void put(int fd) {
    EXPECT(write(fd, "x", 1) == 1); // site: put
}

static void* put_once(void* unused) {
    put(out);
    return unused;
}

static void run_thread(void* (*function)(void*), size_t stack_size) {
    pthread_attr_t attributes;
    pthread_t thread;
    EXPECT(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, stack_size) == 0);
    EXPECT(pthread_create(&thread, &attributes, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void closes_everything(char** unused) {
    (void)unused;
    EXPECT(create("before") == 3);
    closefrom(3);
    const int first = create("first");
    out = create("data");
    EXPECT(first == 3 && out == 4);
    EXPECT(pwrite(first, "0123456789", 10, 0) == 10);
    for (size_t size = 1; size <= 8; ++size) // on new pages, which the unwinder has not yet tested
        run_thread(put_once, size << 20);
    struct stat status;
    EXPECT(lseek(first, 0, SEEK_CUR) == 0 && fstat(out, &status) == 0 && status.st_size == 8);
    EXPECT(create("after") == 5);
}

static void* put_with_errno(void* unused) {
    errno = EINTR;
    put(out);
    EXPECT(errno == EINTR);
    errno = 0;
    put(out);
    EXPECT(errno == 0);
    EXPECT(close(-1) < 0 && errno == EBADF);
    return unused;
}

static void keeps_errno(char** unused) {
    EXPECT(errno == 0 && dlerror() == NULL);
    put_with_errno(unused);
    run_thread(put_with_errno, 1 << 20);
}

static __thread int may_not_allocate;
void* __libc_malloc(size_t size);
void* malloc(size_t size) {
    EXPECT(!may_not_allocate);
    return __libc_malloc(size);
}

static void* put_without_malloc(void* unused) {
    may_not_allocate = 1;
    put(out);
    may_not_allocate = 0;
    return unused;
}

static void inside_malloc(char** unused) {
    (void)unused;
    run_thread(put_without_malloc, 1 << 20);
}

static volatile sig_atomic_t handled;
static sigjmp_buf landing;

static void handler(int signal) {
    (void)signal;
    EXPECT(write(out, "yy", 2) == 2); // site: handler
    ++handled;
}

static void jumping_handler(int signal) {
    (void)signal;
    ++handled;
    siglongjmp(landing, 1);
}

static void set_timer(void (*function)(int), int microseconds) {
    const struct sigaction action = {.sa_handler = function, .sa_flags = SA_RESTART};
    const struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    EXPECT(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

// Prints how often each site was called.
static void interrupted(char** unused) {
    (void)unused;
    out = create("/dev/null");
    long puts = 0;
    for (set_timer(handler, 500); handled < 200; ++puts)
        put(out);
    set_timer(SIG_IGN, 0);
    printf("%ld %d\n", puts, handled);
}

static void jumps(char** unused) {
    (void)unused;
    const int null = create("/dev/null");
    if (sigsetjmp(landing, 1) == 0)
        set_timer(jumping_handler, 500);
    while (handled < 100)
        EXPECT(write(null, "z", 1) == 1);
    set_timer(SIG_IGN, 0);
    put(out);
}

static void put_with(size_t room, const char* bottom) {
    volatile char* taken = __builtin_alloca((const char*)__builtin_frame_address(0) - bottom - room);
    taken[0] = 0;
    put(out);
    taken[0] = 1;
}

// Less than the unwinder takes, but enough for a call on a file that has been used before.
enum { little_room = 2048 };

static void* put_near_the_guard(void* unused) {
    pthread_attr_t attributes;
    void* bottom = NULL;
    size_t size = 0;
    EXPECT(pthread_getattr_np(pthread_self(), &attributes) == 0);
    EXPECT(pthread_attr_getstack(&attributes, &bottom, &size) == 0);
    put(out);
    put_with(little_room, bottom);
    return unused;
}

// Nothing but the check afterwards guards these.
static char* small_stack;
enum { small_size = 32 << 10, margin = 32 << 10 };

static void put_on_small_stack(int signal) {
    (void)signal;
    put_with(little_room, small_stack + margin);
}

static void small_stacks(char** unused) {
    (void)unused;
    put(out);
    run_thread(put_near_the_guard, PTHREAD_STACK_MIN);
    run_thread(put_near_the_guard, 1 << 20);

    small_stack = calloc(1, margin + small_size);
    const stack_t stack = {.ss_sp = small_stack + margin, .ss_size = small_size};
    const struct sigaction action = {.sa_handler = put_on_small_stack, .sa_flags = SA_ONSTACK};
    EXPECT(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    EXPECT(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);

    ucontext_t back;
    ucontext_t coroutine;
    EXPECT(getcontext(&coroutine) == 0);
    coroutine.uc_stack = stack;
    coroutine.uc_link = &back;
    makecontext(&coroutine, (void (*)(void))put_on_small_stack, 1, 0);
    EXPECT(swapcontext(&back, &coroutine) == 0);
    for (int index = 0; index < margin; ++index)
        EXPECT(small_stack[index] == 0);
}

static OWN_FRAME void fork_and_put(void) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(100);
        put(out);
        _exit(0);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static pthread_barrier_t meeting;

static int wait_in_loader(struct dl_phdr_info* object, size_t size, void* unused) {
    (void)object, (void)size, (void)unused;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return 1;
}

static void* hold_loader_lock(void* unused) {
    dl_iterate_phdr(wait_in_loader, NULL);
    return unused;
}

static void forks_while_loader_is_locked(char** unused) {
    (void)unused;
    pthread_t holder;
    EXPECT(pthread_barrier_init(&meeting, NULL, 2) == 0 && pthread_create(&holder, NULL, hold_loader_lock, NULL) == 0);
    pthread_barrier_wait(&meeting);
    fork_and_put();
    pthread_barrier_wait(&meeting);
    EXPECT(pthread_join(holder, NULL) == 0);
}

static int enough;

// After each dlclose the unwinder learns its frames anew, for which it takes its own locks.
static void* keep_unwinding(void* unused) {
    const int null = create("/dev/null");
    while (!__atomic_load_n(&enough, __ATOMIC_RELAXED)) {
        EXPECT(dlclose(dlopen(NULL, RTLD_NOW)) == 0);
        EXPECT(write(null, "z", 1) == 1);
    }
    return unused;
}

static void forks_while_unwinding(char** unused) {
    (void)unused;
    pthread_t other;
    EXPECT(pthread_create(&other, NULL, keep_unwinding, NULL) == 0);
    for (int count = 0; count < 40; ++count)
        fork_and_put();
    __atomic_store_n(&enough, 1, __ATOMIC_RELAXED);
    EXPECT(pthread_join(other, NULL) == 0);
}

static OWN_FRAME int own_depth(int (*backtrace)(void**, int)) {
    void* frames[16];
    return backtrace(frames, 16);
}

static void uses_libunwind(char** unused) {
    (void)unused;
    void* library = dlopen("libunwind.so.8", RTLD_NOW);
    EXPECT(library);
    put(out);
    EXPECT(own_depth((int (*)(void**, int))dlsym(library, "unw_backtrace")) >= 4);
    EXPECT(dlclose(library) == 0);
    put(out);
}

int main(int argc, char** argv) {
    static const struct scenario scenarios[] = {{"closes-everything", closes_everything},
                                                {"errno", keeps_errno},
                                                {"inside-malloc", inside_malloc},
                                                {"interrupted", interrupted},
                                                {"jumps", jumps},
                                                {"small-stacks", small_stacks},
                                                {"loader-locked", forks_while_loader_is_locked},
                                                {"forks-while-unwinding", forks_while_unwinding},
                                                {"uses-libunwind", uses_libunwind},
                                                {NULL, NULL}};
    EXPECT(argc > 1);
    if (strcmp(argv[1], "closes-everything") != 0)
        out = create("data");
    return play(scenarios, argv);
}
