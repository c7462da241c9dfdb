// Plays a tree of processes. Usage: tree DYNAMIC STATIC NODE, where NODE is "[ START END BYTES NODE... ]".
// A node reads and writes BYTES, runs its children one after another, and ends. START says how its parent starts it:
// f by fork alone, x by fork and exec, v by vfork, p by posix_spawn, s as a static program, and e with no environment.
// END is - for exit, _ for _exit, k for SIGKILL, and a for exit after having its children reaped automatically.
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char* dynamic_program;
static char* static_program;

static char** after_node(char** word) {
    for (int depth = 0;; ++word) {
        depth += (**word == '[') - (**word == ']');
        if (depth == 0)
            return word + 1;
    }
}

static void move_bytes(long bytes) {
    static char buffer[1 << 20];
    const int zeroes = open("/dev/zero", O_RDWR);
    if (read(zeroes, buffer, bytes) != bytes || write(zeroes, buffer, bytes) != bytes)
        abort();
    close(zeroes);
}

static void play(char** node);

static void start(char** node) {
    const char how = node[1][0];
    const long count = after_node(node) - node;
    char* words[count + 4];
    words[0] = how == 's' ? static_program : dynamic_program;
    words[1] = dynamic_program;
    words[2] = static_program;
    memcpy((void*)(words + 3), (void*)node, count * sizeof *node);
    words[count + 3] = NULL;
    char* nothing[] = {NULL};
    pid_t child = 0;
    if (how == 'p' || how == 's' || how == 'e') {
        if (posix_spawn(&child, words[0], NULL, NULL, words, how == 'e' ? nothing : environ) != 0)
            abort();
    } else if ((child = how == 'v' ? vfork() : fork()) == 0) { // NOLINT: vfork is one of the cases.
        if (how == 'f')
            play(node);
        execv(words[0], words);
        abort();
    }
    waitpid(child, NULL, 0); // With SIGCHLD ignored this waits too, and then fails.
}

static void play(char** node) {
    const char end = node[2][0];
    signal(SIGCHLD, end == 'a' ? SIG_IGN : SIG_DFL);
    move_bytes(strtol(node[3], NULL, 10));
    for (char** child = node + 4; **child == '['; child = after_node(child))
        start(child);
    if (end == 'k')
        raise(SIGKILL);
    if (end == '_')
        _exit(0);
    exit(0);
}

int main(int count, char** words) {
    if (count < 8)
        return 2;
    dynamic_program = words[1];
    static_program = words[2];
    play(words + 3);
}
