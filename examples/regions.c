/* PAPI's high-level interface: the environment chooses the events, and papi_hl_output/ gets a report on each region.
   Build with: cc regions.c $(pkg-config --cflags --libs iogauge)
   Run with:   PAPI_EVENTS=iogauge:::WRITE_BYTES,iogauge:::READ_BYTES ./a.out */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

static double field[1000];

static void check(int succeeded, const char* step) {
    if (!succeeded) {
        fprintf(stderr, "regions: cannot %s\n", step);
        exit(1);
    }
}

int main(void) {
    for (int step = 0; step < 3; step++) {
        check(PAPI_hl_region_begin("checkpoint") == PAPI_OK, "begin a region");
        FILE* out = fopen("checkpoint.dat", "w");
        check(out && fwrite(field, sizeof field, 1, out) == 1 && fclose(out) == 0, "write checkpoint.dat");
        check(PAPI_hl_region_end("checkpoint") == PAPI_OK, "end a region");
    }

    check(PAPI_hl_region_begin("restart") == PAPI_OK, "begin a region");
    FILE* in = fopen("checkpoint.dat", "r");
    check(in && fread(field, sizeof field, 1, in) == 1 && fclose(in) == 0, "read checkpoint.dat");
    check(PAPI_hl_region_end("restart") == PAPI_OK, "end a region");
    return 0;
}
