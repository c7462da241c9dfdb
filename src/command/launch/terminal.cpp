#include "command/launch/terminal.hpp"

#include "command/load/descriptor.hpp"

#include <csignal>
#include <fcntl.h>

namespace iogauge::cli {
namespace {

Descriptor open_terminal() {
    return Descriptor(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
}

} // namespace

int foreground_group() {
    return tcgetpgrp(open_terminal());
}

void give_terminal_to(int group) {
    if (const Descriptor terminal = open_terminal(); tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, group);
}

bool is_owed_terminal(int launcher, int command) {
    return getpgrp() == launcher && getpgid(command) == command && getsid(command) == getsid(0) &&
           foreground_group() == launcher;
}

void lend_terminal(int command) {
    give_terminal_to(command);
    kill(-command, SIGCONT);
}

} // namespace iogauge::cli
