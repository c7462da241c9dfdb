/* Each kind of macro once. Valid as C and as C++. */
#include <iogauge/states.h>
#include <stdio.h>

#ifdef IOGAUGE_LOGGER
void IOGAUGE_LOGGER(const struct iogauge_step* step) {
    printf("%d %s %d %d\n", step->action, step->name ? step->name : "-", step->peer, (int)step->value);
    if (step->action == IOGAUGE_ACTION_VALUE)
        iogauge_record(step);
}
#endif

static int evaluated;

static int seven(void) {
    evaluated++;
    return 7;
}

int main(void) {
    IOGAUGE_SCOPE("plain");
    IOGAUGE_DETAILED_ENTER("detail");
    IOGAUGE_VALUE("value", seven());
    IOGAUGE_DETAILED_EXIT("detail");
    IOGAUGE_ENTER_BOTH("exchange", 0, 5, 64);
    IOGAUGE_SEND(-1, 6, 1);
    IOGAUGE_EXIT_BOTH("exchange", 0, 5, 64);
    printf("evaluated %d\n", evaluated);
    return 0;
}
