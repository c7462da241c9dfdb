// The measured command as a child that cannot tell it has a monitor for a parent.
#pragma once

#include <csignal>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace iogauge::cli {

// Closed at exec.
class Pipe {
public:
    Pipe();
    ~Pipe();
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;

    void send(int value) const;
    // Returns `otherwise` if every writer has gone, or the time is up.
    [[nodiscard]] int receive(int otherwise, int timeout_ms = -1) const;
    void close_writer();
    [[nodiscard]] int reader() const { return ends_[0]; }
    [[nodiscard]] int writer() const { return ends_[1]; }

private:
    int ends_[2] = {-1, -1};
};

// For a background process, which must not keep the job's pipes open.
void close_all_descriptors_but(std::initializer_list<int> kept);

class CannotStart : public std::runtime_error {
public:
    CannotStart(const std::string& message, int status) : std::runtime_error(message), status(status) {}
    int status; // as a shell would give
};

// An idle process in the job's group. A signal that it gets too was sent to the whole group, so the child has had its
// own.
class SignalWitness {
public:
    // With the signals blocked.
    void start();
    [[nodiscard]] bool also_got(int signal) const;
    [[nodiscard]] int pid() const { return pid_; }

private:
    int pid_ = 0;
    Pipe questions_;
    Pipe answers_;
};

class Child {
public:
    // From here on, signals wait to be passed on.
    Child();

    // After `wait`: whether descendants still run, other than an MPI's daemons.
    [[nodiscard]] bool has_survivors() const;

    // `prepare` runs in the child just before exec, and returns 0 or an errno value.
    void start(const std::vector<std::string>& command, const std::function<int()>& prepare);

    // Passes on signals until the child ends, and returns wait's status. `checkpoint` runs every `seconds`, and
    // after a signal that may be the last warning before SIGKILL.
    int wait(double seconds = 0, const std::function<void(bool warned)>& checkpoint = {});

    [[nodiscard]] int pid() const { return pid_; }

private:
    [[noreturn]] void become(const std::vector<std::string>& command, const std::function<int()>& prepare,
                             const Pipe& failure) const;

    SignalWitness witness_;
    sigset_t passed_on_{};
    sigset_t original_mask_{};
    struct sigaction original_child_action_ {};
    int pid_ = 0;
};

// Ends this process the way the child ended.
int end_like(int status);

} // namespace iogauge::cli
