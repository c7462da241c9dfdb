/* Timer states: the time and I/O of each phase of a program.
   Build with: cc states.c $(pkg-config --cflags iogauge)
   Run with:   iogauge run -o run -- ./a.out && iogauge report run --view regions */
#include <iogauge/states.h>
#include <stdio.h>

static double field[1000];

static int write_checkpoint(void) {
    IOGAUGE_SCOPE("checkpoint");
    FILE* out = fopen("checkpoint.dat", "w");
    if (!out)
        return 0;
    const size_t written = fwrite(field, sizeof field, 1, out);
    return fclose(out) == 0 && written == 1;
}

int main(void) {
    for (int step = 0; step < 3; step++) {
        IOGAUGE_SCOPE("step");
        IOGAUGE_VALUE("step number", step);

        IOGAUGE_ENTER("solve");
        for (int index = 1; index < 1000; index++)
            field[index] = (field[index - 1] + index) / 2;
        IOGAUGE_EXIT("solve");

        if (!write_checkpoint()) {
            perror("checkpoint.dat");
            return 1;
        }
    }
    return 0;
}
