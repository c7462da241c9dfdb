/* Opens and closes its log for every line. Mended, it keeps the log open. */
#include "fault.h"

int main(int argc, char** argv) {
    FILE* log = NULL;
    for (int step = 0; step < 50000; step++) {
        if (!log)
            log = fopen("steps.log", "a");
        check(log && fprintf(log, "step %d\n", step) > 0, "steps.log");
        if (!is_mended(argc, argv)) {
            check(fclose(log) == 0, "steps.log");
            log = NULL;
        }
    }
    return 0;
}
