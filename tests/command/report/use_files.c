/* Usage: use_files ACTION..., where an action is one of
     write SIZE NAME, read SIZE NAME   one call between an open and a close
     fork                              a child does the rest
     grid FOLDERS FILES                reads each of the files 0/0, 0/1 ... once */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void use(bool writes, int size, const char* name) {
    static char buffer[8192];
    const int fd = open(name, writes ? O_WRONLY | O_CREAT : O_RDONLY, 0644);
    if (fd < 0 || (writes ? write(fd, buffer, size) : read(fd, buffer, size)) < 0 || close(fd) != 0)
        err(1, "%s", name);
}

static void read_grid(int folders, int files) {
    for (int index = 0; index < folders * files; index++) {
        char name[32];
        snprintf(name, sizeof name, "%d/%d", index / files, index % files);
        use(false, 4096, name);
    }
}

int main(int argc, char** argv) {
    for (char** word = argv + 1; word < argv + argc; word++) {
        if (strcmp(*word, "fork") == 0) {
            int status = 0;
            if (fork() != 0)
                return wait(&status) < 0 || status != 0;
            continue;
        }
        if (strcmp(*word, "grid") == 0)
            read_grid(atoi(word[1]), atoi(word[2]));
        else
            use(strcmp(*word, "write") == 0, atoi(word[1]), word[2]);
        word += 2;
    }
    return 0;
}
