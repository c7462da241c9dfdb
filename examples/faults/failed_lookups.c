/* Searches a long path for the same file in every step. Mended, it remembers where the file was. */
#include "fault.h"

enum { folders = 200 };

static void search(char* path, size_t size) {
    for (int folder = 0; folder < folders; folder++) {
        snprintf(path, size, "plugins%d/solver.conf", folder);
        if (access(path, R_OK) == 0)
            return;
    }
    snprintf(path, size, "solver.conf");
}

int main(int argc, char** argv) {
    close(create("solver.conf"));
    char path[64];
    for (int step = 0; step < 1500; step++)
        if (step == 0 || !is_mended(argc, argv))
            search(path, sizeof path);
    return access(path, R_OK);
}
