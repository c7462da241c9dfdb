/* The slow program of docs/guides/tutorial.md. */
#include "fault.h"

static double mesh[1 << 19];

int main(void) {
    const int input = input_of_size("mesh.dat", sizeof mesh);
    FILE* output = fopen("probes.txt", "w");
    check(output != NULL, "probes.txt");
    for (int step = 0; step < 200; step++) {
        check(pread(input, mesh, sizeof mesh, 0) == sizeof mesh, "mesh.dat");
        for (int probe = 0; probe < 1000; probe++) {
            fprintf(output, "%d %d %d\n", step, probe, (int)mesh[probe] + step);
            fflush(output);
        }
    }
    return fclose(output);
}
