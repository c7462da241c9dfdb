#include <unistd.h>

ssize_t plugin_write(int fd) {
    return write(fd, "from a plugin", 13);
}
