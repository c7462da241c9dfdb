/* Three threads enter a critical section each. */
int main(void) {
    int entered = 0;
#pragma omp parallel num_threads(3)
#pragma omp critical
    entered++;
    return entered != 3;
}
