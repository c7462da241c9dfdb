/* Opens each plug-in lazily, the first one globally if `global` comes first, and lets it write the file after it. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
    printf("%d\n", dlsym(RTLD_DEFAULT, "H5Dread") != NULL);
    for (int word = 2; word + 1 < argc; word += 2) {
        const int is_global = word == 2 && strcmp(argv[1], "global") == 0;
        void* plugin = dlopen(argv[word], RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
        int (*use)(const char*) = plugin ? (int (*)(const char*))dlsym(plugin, "use_hdf5") : NULL;
        if (!use || use(argv[word + 1]) != 0)
            return 1;
    }
    return 0;
}
