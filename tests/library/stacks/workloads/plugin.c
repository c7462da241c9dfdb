// Two builds whose instructions lie at the same addresses, but differ in their lines and in the size of their frames.
#include <stdlib.h>
#include <unistd.h>

#ifdef SECOND
void work(int fd) {
    char buffer[4000];
    buffer[0] = 0;
    if (write(fd, buffer, 22) != 22) // site: second
        abort();
}
#else
void work(int fd) {
    char buffer[400];
    buffer[0] = 0;
    if (write(fd, buffer, 11) != 11) // site: first
        abort();
}
#endif
