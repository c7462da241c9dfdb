#include "support/process.hpp"

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <iostream>
#include <sstream>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace iogauge::test {

std::string built(const std::string& relative) {
    const char* folder = std::getenv("IOGAUGE_BUILD_DIR");
    return fs::path(folder ? folder : IOGAUGE_BUILD_ROOT) / relative;
}

std::string source(const std::string& relative) {
    return fs::path(IOGAUGE_SOURCE_ROOT) / relative;
}

void skip(const std::string& reason) {
    constexpr int skipped = 77;
    std::cerr << "SKIPPED: " << reason << '\n';
    std::_Exit(skipped);
}

std::string status_of(int pid, const std::string& field) {
    const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
    const size_t line = status.find("\n" + field + ":\t");
    const size_t start = line + field.size() + 3;
    return line == std::string::npos ? "" : status.substr(start, status.find_first_of(" \t\n", start) - start);
}

std::string read_file(const fs::path& file) {
    std::ostringstream content;
    content << std::ifstream(file, std::ios::binary).rdbuf();
    return content.str();
}

void write_file(const fs::path& file, const std::string& content) {
    std::ofstream(file, std::ios::binary) << content;
}

bool eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
}

TempDir::TempDir() {
    std::string name = fs::temp_directory_path() / "iogauge-test-XXXXXX";
    if (!mkdtemp(name.data()))
        throw std::system_error(errno, std::generic_category(), name);
    path_ = fs::canonical(name);
}

TempDir::~TempDir() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

Running::Running(const Words& command, const Setup& setup) {
    int input[2] = {};
    if (pipe2(input, O_CLOEXEC) != 0 || (pid_ = fork()) < 0)
        throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());
    if (pid_ == 0) {
        setpgid(0, 0);
        dup2(input[0], STDIN_FILENO);
        dup2(open((outputs_ / "stdout").c_str(), O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
        dup2(open((outputs_ / "stderr").c_str(), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
        closefrom(3);
        for (int signal = 1; signal < NSIG; ++signal)
            std::signal(signal, SIG_DFL);
        for (const auto& [name, value] : setup.variables)
            setenv(name.c_str(), value.c_str(), 1);
        std::vector<char*> arguments(command.size() + 1);
        for (size_t index = 0; index < command.size(); ++index)
            arguments[index] = const_cast<char*>(command[index].c_str());
        if (setup.directory.empty() || chdir(setup.directory.c_str()) == 0)
            execvp(arguments[0], arguments.data());
        std::perror(arguments[0]);
        _exit(127);
    }
    setpgid(pid_, pid_);
    close(input[0]);
    input_ = input[1];
}

Running::~Running() {
    if (finished_)
        return;
    kill(-pid_, SIGKILL);
    close(input_);
    waitpid(pid_, nullptr, 0);
}

void Running::send(const std::string& text) const {
    std::signal(SIGPIPE, SIG_IGN);
    if (write(input_, text.data(), text.size()) != static_cast<ssize_t>(text.size()))
        throw std::system_error(errno, std::generic_category(), "cannot write to the program; it said: " + err());
}

std::string Running::out() const {
    return read_file(outputs_ / "stdout");
}

std::string Running::err() const {
    return read_file(outputs_ / "stderr");
}

bool Running::await_output(const std::string& text) const {
    return eventually([&] { return out().find(text) != std::string::npos; });
}

Finished Running::finish() {
    close(input_);
    int status = 0;
    rusage usage{};
    wait4(pid_, &status, 0, &usage);
    finished_ = true;
    return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), usage.ru_maxrss, out(), err()};
}

Finished run(const Words& command, const Setup& setup) {
    return Running(command, setup).finish();
}

} // namespace iogauge::test
