/* Looks for a new command in a file after every step, though none comes. Mended, it looks every 1,000 steps. */
#include "pair.h"

int main(int argc, char** argv) {
    read_arguments(argc, argv);
    const int fd = open_file("commands", O_RDONLY | O_CREAT);
    unsigned long state = 0;
    for (long step = 0; step < size; step++) {
        state = compute(state, 20);
        char command[4096];
        if ((!is_mended || step % 1000 == 0) && read(fd, command, sizeof command) > 0)
            break;
    }
    printf("%lu\n", state);
    return close(fd);
}
