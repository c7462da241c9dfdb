// Appends each byte of its input to the file "data", until the input ends. It outlives SIGTERM.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void answer(int signal) {
    (void)signal;
    if (write(STDOUT_FILENO, "signalled\n", 10) != 10)
        _exit(1);
}

int main(void) {
    signal(SIGTERM, SIG_IGN);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = answer, .sa_flags = SA_RESTART}, NULL);
    const int fd = open("data", O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(STDOUT_FILENO, "%s\n", getenv("IOGAUGE_OUTPUT"));
    char byte = 0;
    for (int count = 1; read(STDIN_FILENO, &byte, 1) == 1; ++count) {
        if (write(fd, &byte, 1) != 1)
            return 1;
        dprintf(STDOUT_FILENO, "wrote %d.\n", count);
    }
    return 0;
}
