/* Counts through PAPI what `use_hdf5` does, without `iogauge run`, and prints each event's value. */
#include <papi.h>
#include <stdio.h>

int use_hdf5(const char* path);

int main(int argc, char** argv) {
    int set = PAPI_NULL;
    long long values[16];
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) != PAPI_OK)
        return 2;
    for (int word = 1; word < argc; word++)
        if (PAPI_add_named_event(set, argv[word]) != PAPI_OK)
            return 3;
    if (PAPI_start(set) != PAPI_OK || use_hdf5("c.h5") != 0 || PAPI_stop(set, values) != PAPI_OK)
        return 4;
    for (int word = 1; word < argc; word++)
        printf("%lld\n", values[word - 1]);
    return 0;
}
