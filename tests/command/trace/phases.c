// Programs whose calls come at known places and in a known order.
#include "../../library/run/workloads/workload.h"

static void known_calls(void) {
    char buffer[100];
    const int fd = create("file");
    for (int round = 0; round < 5; ++round)
        put(fd, 100);
    EXPECT(pwrite(fd, "x", 1, 3LL << 40) == 1);
    EXPECT(lseek(fd, 150, SEEK_SET) == 150);
    EXPECT(read(fd, buffer, 30) == 30);
    EXPECT(fsync(fd) == 0);
    EXPECT(close(fd) == 0);
    EXPECT(open("missing", O_RDONLY) < 0);
}

static void writes_rests_reads(void) {
    static char buffer[1000];
    const int out = open("/dev/null", O_WRONLY);
    const int in = open("/dev/zero", O_RDONLY);
    for (int round = 0; round < 1000; ++round)
        put(out, 100);
    usleep(300000);
    for (int round = 0; round < 1000; ++round)
        EXPECT(read(in, buffer, sizeof buffer) == sizeof buffer);
}

static void many_calls(void) {
    const int fd = open("/dev/null", O_WRONLY);
    for (int round = 0; round < 200000; ++round)
        put(fd, 1);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(known_calls), SCENARIO(writes_rests_reads), SCENARIO(many_calls)};
    return perform(argv, all, COUNT(all));
}
