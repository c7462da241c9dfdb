// With RTLD_DEEPBIND or dlmopen, these calls go straight to a libc.
#include <fcntl.h>
#include <unistd.h>

int reopen(int fd, const char* path) {
    close(fd);
    return creat(path, 0600);
}
