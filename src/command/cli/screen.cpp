#include "command/cli/screen.hpp"

#include <csignal>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

termios original_modes;
volatile sig_atomic_t has_changed_modes = 0;
sigset_t handled;

void put(std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
        if (written < 0 && errno != EINTR)
            return;
        text.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

// In the background, touching the keyboard would stop the process.
bool owns_keyboard() {
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

void take_terminal() {
    if (owns_keyboard() && tcgetattr(STDIN_FILENO, &original_modes) == 0) {
        termios modes = original_modes;
        modes.c_lflag &= ~(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        has_changed_modes = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    put("\033[?1049h\033[?25l\033[?7l"); // the alternate screen, no cursor, no wrapping
}

void restore_terminal() {
    put("\033[?7h\033[?25h\033[?1049l");
    if (has_changed_modes != 0)
        tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
    has_changed_modes = 0;
}

void handle(int signal, void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_NODEFER | SA_RESTART;
    sigaction(signal, &action, nullptr);
}

void on_signal(int signal) {
    if (signal == SIGWINCH)
        return;
    const int saved = errno;
    restore_terminal();
    handle(signal, SIG_DFL);
    raise(signal);
    // It was suspended, and goes on.
    handle(signal, on_signal);
    take_terminal();
    errno = saved;
}

} // namespace

bool Screen::is_possible() {
    const char* kind = std::getenv("TERM");
    return isatty(STDOUT_FILENO) != 0 && (!kind || std::string_view(kind) != "dumb");
}

Screen::Screen() : reads_keys_(isatty(STDIN_FILENO) != 0) {
    sigemptyset(&handled);
    for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction before {};
        const bool is_harmless = signal == SIGCHLD || signal == SIGURG || signal == SIGCONT;
        const bool is_about_the_terminal = signal == SIGTTIN || signal == SIGTTOU;
        if (is_harmless || is_about_the_terminal || sigaction(signal, nullptr, &before) != 0 ||
            before.sa_handler != SIG_DFL)
            continue;
        sigaddset(&handled, signal);
        handle(signal, on_signal);
    }
    take_terminal();
}

Screen::~Screen() {
    restore_terminal();
    for (int signal = 1; signal < NSIG; ++signal)
        if (sigismember(&handled, signal) == 1)
            handle(signal, SIG_DFL);
}

size_t Screen::height() const {
    constexpr size_t usual = 24;
    winsize size{};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 ? size.ws_row : usual;
}

void Screen::draw(const std::vector<std::string>& lines) {
    std::string text = "\033[H\033[J";
    for (const std::string& line : lines)
        text += (&line == lines.data() ? "" : "\r\n") + line;
    put(text);
}

Screen::Wakening Screen::wait_until(std::chrono::steady_clock::time_point deadline) {
    using namespace std::chrono;
    for (;;) {
        const auto left = ceil<milliseconds>(deadline - steady_clock::now()).count();
        pollfd keyboard{reads_keys_ && owns_keyboard() ? STDIN_FILENO : -1, POLLIN, 0};
        const int ready = poll(&keyboard, 1, static_cast<int>(std::max<int64_t>(left, 0)));
        if (ready <= 0)
            return ready < 0 && errno == EINTR ? Wakening::redraw : Wakening::deadline;
        char key = 0;
        reads_keys_ = read(STDIN_FILENO, &key, 1) == 1;
        if (key == 'q' || key == 'Q')
            return Wakening::quit;
    }
}

} // namespace iogauge::cli
