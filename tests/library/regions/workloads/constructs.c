/* Known OpenMP constructs, in teams of three. Usage: constructs SCENARIO. As a library, its entry is `play`. */
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long sum;
static volatile unsigned long long twelve = 12;

/* With optimisation, this ends in a jump to the runtime. */
__attribute__((noinline)) void add(long amount) {
#pragma omp critical(adding)
    sum += amount;
}

static void known(void) {
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic, 2)
        for (int index = 0; index < 12; index++)
            add(index);
#pragma omp single
        sum += 100;
#pragma omp critical
        sum += 1000 * omp_get_thread_num();
#pragma omp barrier
#pragma omp sections
        {
#pragma omp section
            add(10000);
#pragma omp section
            add(20000);
        }
#pragma omp for schedule(dynamic, 4) nowait
        for (unsigned long long index = 0; index < twelve; index++) {
#pragma omp atomic
            sum += 100000;
        }
    }
#pragma omp parallel for schedule(dynamic, 3) num_threads(3)
    for (int index = 0; index < 12; index++) {
#pragma omp atomic
        sum += 10000000;
    }
}

static void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    add(omp_get_level() + 10 * omp_get_ancestor_thread_num(1));
}

/* The forms with the most arguments, and those that return something. */
static void rare(void) {
    long total = 0;
    long chain[9] = {1};
#pragma omp parallel num_threads(3) reduction(task, + : total)
    {
#pragma omp task in_reduction(+ : total)
        total += 1;
    }
#pragma omp parallel num_threads(3)
    {
        long copied = 0;
#pragma omp single copyprivate(copied)
        copied = 10;
        add(copied);
#pragma omp for schedule(dynamic) reduction(task, + : total)
        for (unsigned long long index = 0; index < twelve; index++) {
#pragma omp task in_reduction(+ : total)
            total += 100;
        }
#pragma omp for ordered(1) schedule(guided)
        for (int index = 1; index < 9; index++) {
#pragma omp ordered depend(sink : index - 1)
            chain[index] = 2 * chain[index - 1];
#pragma omp ordered depend(source)
        }
#pragma omp for ordered schedule(runtime)
        for (int index = 0; index < 3; index++) {
#pragma omp ordered
            chain[0] = 10 * chain[0] + index;
        }
#pragma omp cancel parallel if (sum < 0)
#pragma omp barrier
    }
#pragma omp parallel sections num_threads(3)
    {
#pragma omp section
        add(total + 10000 * chain[8] + 10000000 * chain[0]);
    }
}

/* The workers idle for 0.2 seconds after each region. Prints a bound on the time inside regions. */
static void idle(void) {
    double inside = 0;
    for (int round = 0; round < 2; round++) {
        inside -= omp_get_wtime();
#pragma omp parallel num_threads(3)
        usleep(10000);
        inside += omp_get_wtime();
        usleep(200000);
    }
    printf("%f\n", 3 * inside);
    fflush(stdout);
    raise(SIGKILL);
}

long play(const char* scenario) {
    sum = 0;
    if (strcmp(scenario, "known") == 0)
        known();
    else if (strcmp(scenario, "nested") == 0)
        nested();
    else if (strcmp(scenario, "rare") == 0)
        rare();
    else if (strcmp(scenario, "idle") == 0)
        idle();
    return sum;
}

#ifdef AT_LOADING
__attribute__((constructor)) static void construct(void) {
    known();
}
#endif

int main(int count, char** arguments) {
    printf("%ld\n", play(arguments[count - 1]));
    return 0;
}
