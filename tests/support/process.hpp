// Running programs from the tests that also call our code or PAPI. Tests of whole commands use harness.py.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace iogauge::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// A path below the build tree, such as "src/iogauge", or below the project's root.
std::string built(const std::string& relative);
std::string source(const std::string& relative);

// Says why, and ends the program as skipped. pytest gives each test a process, so this skips one test.
[[noreturn]] void skip(const std::string& reason);

// The first word of a line of /proc/PID/status. Empty if there is none.
std::string status_of(int pid, const std::string& field);

std::string read_file(const fs::path& file);
void write_file(const fs::path& file, const std::string& content);

// Polls for up to a minute.
bool eventually(const std::function<bool()>& condition);

class TempDir {
public:
    TempDir();
    ~TempDir();
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;

    [[nodiscard]] const fs::path& path() const { return path_; }
    std::string operator/(const std::string& name) const { return path_ / name; }

private:
    fs::path path_;
};

struct Setup {
    fs::path directory = {};                           // the working directory; by default the test's own
    std::map<std::string, std::string> variables = {}; // added to the environment
};

struct Finished {
    int status = 0;    // the exit status, or 128 plus the signal
    long peak_kib = 0; // resident memory
    std::string out;
    std::string err;
};

// A program in a process group of its own. Its input is a pipe, and its outputs are files. The group is killed at the
// end.
class Running {
public:
    explicit Running(const Words& command, const Setup& setup = {});
    ~Running();
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;

    [[nodiscard]] int pid() const { return pid_; }
    void send(const std::string& text) const;
    [[nodiscard]] std::string out() const;
    [[nodiscard]] std::string err() const;
    [[nodiscard]] bool await_output(const std::string& text) const;
    // Closes its input and waits.
    Finished finish();

private:
    TempDir outputs_;
    int pid_ = 0;
    int input_ = -1;
    bool finished_ = false;
};

Finished run(const Words& command, const Setup& setup = {});

inline Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

} // namespace iogauge::test
