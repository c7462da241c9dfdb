// Preloaded, this makes a folder look like Lustre. $MOCK_LUSTRE/mountinfo replaces the table of mounts, a file's layout
// is the content of $MOCK_LUSTRE/NAME, and each request for one is noted in $MOCK_LUSTRE/requests.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char* in_mock(char* path, const char* name) {
    snprintf(path, PATH_MAX, "%s/%s", getenv("MOCK_LUSTRE"), name);
    return path;
}

FILE* fopen64(const char* name, const char* mode) {
    FILE* (*real)(const char*, const char*) = NULL;
    *(void**)&real = dlsym(RTLD_NEXT, "fopen64");
    char path[PATH_MAX];
    return real(strcmp(name, "/proc/self/mountinfo") == 0 ? in_mock(path, "mountinfo") : name, mode);
}

// With $MOCK_DEVICE, as in "8:1", every file seems to be on that device.
int statx(int directory, const char* file, int flags, unsigned wanted, struct statx* status) {
    const int result = (int)syscall(SYS_statx, directory, file, flags, wanted, status);
    const char* device = getenv("MOCK_DEVICE");
    if (device)
        sscanf(device, "%u:%u", &status->stx_dev_major, &status->stx_dev_minor);
    return result;
}

ssize_t getxattr(const char* file, const char* attribute, void* value, size_t size) {
    char path[PATH_MAX];
    const int requests = open(in_mock(path, "requests"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    dprintf(requests, "%s %s %s\n", program_invocation_short_name, attribute, basename(file));
    close(requests);
    if (strcmp(basename(file), "slow") == 0)
        sleep(6);
    if (access(file, F_OK) != 0)
        return -1;
    const int layout = open(in_mock(path, basename(file)), O_RDONLY);
    if (layout < 0) {
        errno = strcmp(basename(file), "forbidden") == 0 ? EACCES : ENODATA;
        return -1;
    }
    const ssize_t length = read(layout, value, size);
    close(layout);
    return length;
}
