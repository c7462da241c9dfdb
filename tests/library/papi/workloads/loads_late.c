/* Usage: loads_late COUNTER_LIBRARY PLUGIN EVENT... Writes 5 bytes itself and 13 through the plugin while the events
   count, and writes again once libpapi is unloaded. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void expect(int holds) {
    if (!holds)
        abort();
}

static void* find(void* library, const char* name) {
    expect(library != NULL);
    return dlsym(library, name);
}

int main(int argc, char** argv) {
    const int null = open("/dev/null", O_WRONLY);
    expect(write(null, "binds write to libc", 19) == 19);

    void* counter = dlopen(argv[1], RTLD_LAZY);
    void (*start)(int, char**) = find(counter, "counter_start");
    void (*stop)(void) = find(counter, "counter_stop");
    start(argc - 3, argv + 3);
    expect(write(null, "hello", 5) == 5);
    ssize_t (*plugin_write)(int) = find(dlopen(argv[2], RTLD_LAZY), "plugin_write");
    expect(plugin_write(null) == 13);
    stop();

    expect(dlclose(counter) == 0 && fflush(stdout) == 0);
    expect(write(STDOUT_FILENO, "unloaded\n", 9) == 9);
    return 0;
}
