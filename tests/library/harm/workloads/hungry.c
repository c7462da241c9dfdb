// Programs that make a recording large. The second argument is how many files, processes, calls or threads there are.
#include "library/run/workloads/workload.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

static long number;
static char** command;

static long kib_in_status(const char* key) {
    char text[8192] = "";
    const int fd = open("/proc/self/status", O_RDONLY);
    EXPECT(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    const char* line = strstr(text, key);
    EXPECT(line != NULL);
    return strtol(line + strlen(key), NULL, 10);
}

// In a fixed number of bytes, which the tests allow for.
static void tell(long value) {
    EXPECT(dprintf(STDOUT_FILENO, "%15ld\n", value) == 16);
}

static long used_shared_memory(void) {
    struct statvfs disk;
    EXPECT(statvfs("/dev/shm", &disk) == 0);
    return (long)((disk.f_blocks - disk.f_bfree) * disk.f_frsize);
}

static void use_names(void) {
    for (long index = 0; index < number; ++index) {
        char name[32];
        snprintf(name, sizeof name, "file-%ld", index);
        write_new_file(name, 1);
        EXPECT(unlink(name) == 0);
    }
}

// Each of the next two tells by how many bytes its memory has grown.
static void names(void) {
    const long before = kib_in_status("VmSize:");
    use_names();
    tell((kib_in_status("VmSize:") - before) * 1024);
}

static void calls(void) {
    const long before = kib_in_status("VmHWM:");
    const int fd = open("/dev/null", O_WRONLY);
    for (long index = 0; index < number; ++index)
        put(fd, 1);
    tell((kib_in_status("VmHWM:") - before) * 1024);
}

static void names_then_dies(void) {
    use_names();
    raise(SIGKILL);
}

// Tells the most that /dev/shm has held.
static void children(void) {
    long most = 0;
    for (long index = 0; index < number; ++index) {
        const pid_t child = fork();
        if (child == 0) {
            put(open("/dev/null", O_WRONLY), 1);
            _exit(0);
        }
        await_success(child);
        const long used = used_shared_memory();
        most = used > most ? used : most;
    }
    tell(most);
}

// Tells how much it has locked.
static void locks_first(void) {
    EXPECT(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    use_names();
    tell(kib_in_status("VmLck:") * 1024);
}

static void locks_last(void) {
    use_names();
    EXPECT(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    EXPECT(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    tell(kib_in_status("VmLck:") * 1024);
}

static void executes(void) {
    char next[32];
    snprintf(next, sizeof next, "%ld", number - 1);
    put(open("/dev/null", O_WRONLY | O_CLOEXEC), 1);
    EXPECT(number == 1 || execl(command[0], command[0], command[1], next, (char*)NULL) == 0);
}

static void* read_files(void* barrier) {
    pthread_barrier_wait(barrier);
    for (int index = 0; index < 100; ++index) {
        char name[32];
        snprintf(name, sizeof name, "file-%04d", index);
        const int fd = open(name, O_RDONLY);
        EXPECT(read(fd, name, 1) == 1 && close(fd) == 0);
    }
    pthread_barrier_wait(barrier);
    return NULL;
}

// Tells how often a thread has gone to sleep.
static void threads(void) {
    write_many_files(100, 1);
    pthread_t all[number];
    pthread_attr_t small;
    pthread_barrier_t barrier;
    EXPECT(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 1 << 16) == 0);
    EXPECT(pthread_barrier_init(&barrier, NULL, number) == 0);
    for (long index = 0; index < number; ++index)
        EXPECT(pthread_create(&all[index], &small, read_files, &barrier) == 0);
    for (long index = 0; index < number; ++index)
        EXPECT(pthread_join(all[index], NULL) == 0);
    struct rusage usage;
    EXPECT(getrusage(RUSAGE_SELF, &usage) == 0);
    tell(usage.ru_nvcsw);
}

int main(int count, char** arguments) {
    EXPECT(count == 3);
    command = arguments;
    number = strtol(arguments[2], NULL, 10);
    const struct Scenario scenarios[] = {SCENARIO(names),    SCENARIO(calls),       SCENARIO(names_then_dies),
                                         SCENARIO(children), SCENARIO(locks_first), SCENARIO(locks_last),
                                         SCENARIO(executes), SCENARIO(threads)};
    return perform(arguments, scenarios, COUNT(scenarios));
}
