// Starts the program that is named last, in the way that is named first, after entering the root that ROOT names.
#include "library/run/workloads/workload.h"

#include <spawn.h>
#include <sys/syscall.h>

static int starts(const char* way, const char* name) {
    return strcmp(way, name) == 0;
}

// Closing any descriptor of the file would drop this lock.
static void lock_and_spawn(char** arguments) {
    struct flock lock = {.l_type = F_RDLCK};
    const int fd = open(arguments[0], O_RDONLY);
    EXPECT(fcntl(fd, F_SETLK, &lock) == 0);
    pid_t child = 0;
    EXPECT(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    await_success(child);
    if ((child = fork()) == 0) {
        lock.l_type = F_WRLCK;
        _exit(fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type != F_RDLCK);
    }
    await_success(child);
}

int main(int count, char** words) {
    EXPECT(count == 3);
    const char* root = getenv("ROOT");
    EXPECT(!root || (chroot(root) == 0 && chdir("/") == 0));
    const char* way = words[1];
    char** arguments = words + 2;
    const char* path = arguments[0];
    const char* name = strrchr(path, '/') + 1;
    pid_t child = 0;
    if (starts(way, "execv"))
        execv(path, arguments);
    else if (starts(way, "execlp"))
        execlp(name, name, (char*)NULL);
    else if (starts(way, "fexecve"))
        fexecve(open(path, O_RDONLY), arguments, environ);
    else if (starts(way, "syscall"))
        syscall(SYS_execve, path, arguments, environ);
    else if (starts(way, "system"))
        return system(path) != 0;
    else if (starts(way, "popen"))
        return pclose(popen(path, "w")) != 0;
    else if (starts(way, "locked"))
        return lock_and_spawn(arguments), 0;
    else if (starts(way, "posix_spawnp") && posix_spawnp(&child, name, NULL, NULL, arguments, environ) == 0)
        return await_success(child), 0;
    return 1;
}
