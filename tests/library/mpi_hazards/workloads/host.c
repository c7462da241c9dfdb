// Usage: host [LIBRARY FUNCTION]...  Loads each library privately, as an interpreter would, and calls the function.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
    for (int index = 1; index + 1 < argc; index += 2) {
        void* library = dlopen(argv[index], RTLD_NOW | RTLD_LOCAL);
        void (*function)(void) = library ? dlsym(library, argv[index + 1]) : NULL;
        if (!function)
            return 1;
        function();
    }
}
