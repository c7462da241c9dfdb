// Another preloaded tool. It shows that it saw a write by turning the first byte into a '#'.
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

ssize_t write(int fd, const void* buffer, size_t size) {
    ssize_t (*next)(int, const void*, size_t) = (ssize_t(*)(int, const void*, size_t))dlsym(RTLD_NEXT, "write");
    char marked[300];
    if (size != sizeof marked)
        return next(fd, buffer, size);
    memcpy(marked, buffer, size);
    marked[0] = '#';
    return next(fd, marked, size);
}
