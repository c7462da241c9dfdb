/* Has no OpenMP itself. Loads libraries privately, or globally after a plus sign, then plays each twice. */
#include <dlfcn.h>
#include <stdio.h>

extern void GOMP_barrier(void) __attribute__((weak));

int main(int count, char** arguments) {
    void* libraries[8] = {0};
    if (count == 1)
        puts(GOMP_barrier ? "OpenMP" : "serial");
    for (int index = 1; index < count; index++) {
        const int is_global = arguments[index][0] == '+';
        libraries[index] = dlopen(arguments[index] + is_global, BINDING | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
        if (!libraries[index])
            return puts(dlerror());
    }
    for (int round = 0; round < 2; round++)
        for (int index = 1; index < count; index++)
            printf("%ld\n", ((long (*)(const char*))dlsym(libraries[index], "play"))("known"));
    return 0;
}
