// The measured command as a child that cannot tell it has a monitor for a parent.
#pragma once

#include "command/launch/signal_witness.hpp"
#include "core/recording/account.hpp"

#include <csignal>
#include <cstring>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <sys/time.h>
#include <vector>

namespace iogauge::cli {

class CannotStart : public std::runtime_error {
public:
    CannotStart(const std::string& message, int status) : std::runtime_error(message), status(status) {}
    int status; // as a shell would give
};

// The command's process failed before exec, and the command can be started again in another way.
class CannotPrepare : public std::runtime_error {
public:
    explicit CannotPrepare(int error) : std::runtime_error(std::strerror(error)), error(error) {}
    int error; // an errno value
};

class Child {
public:
    // From here on, signals wait to be passed on.
    Child();

    // After `wait`: the orphans that still run, other than an MPI's daemons and `helper`.
    [[nodiscard]] std::vector<int> survivors(int helper) const;
    // After `wait`: gives orphans a moment to end, if the command seems to have been killed together with them.
    void await_dying_orphans(int helper);
    // Is told of each child that has been waited for, which is the command or an orphan.
    std::function<void(const recording::ChildEnd&)> on_end;

    // `prepare` runs in the child just before exec, and returns 0 or an errno value.
    void start(const std::vector<std::string>& command, const std::function<int()>& prepare);

    // For a command that is not measured: this process becomes it. Throws CannotStart.
    [[noreturn]] void take_place_of_launcher(const std::vector<std::string>& command);

    // Passes on signals until the child ends, and returns wait's status. `checkpoint` runs every `seconds`, and
    // after a signal that may be the last warning before SIGKILL.
    int wait(double seconds = 0, const std::function<void(bool warned)>& checkpoint = {});

    // Ends this process the way the child ended. `status` is wait's.
    int end_like(int status);

    [[nodiscard]] int pid() const { return pid_; }

private:
    struct Inheritance {
        itimerval timers[3] = {};
        std::vector<int> signals;

        void pass_to_own_process() const;
    };

    [[nodiscard]] Inheritance take_inheritance() const;
    [[nodiscard]] int execute(const std::vector<std::string>& command) const;
    void collect_statuses();
    void pass_on(const siginfo_t& info) const;
    void stop_like_child();

    SignalWitness witness_;
    sigset_t passed_on_{};
    sigset_t original_mask_{};
    struct sigaction original_child_action_ {};
    std::optional<Inheritance> inheritance_;
    int pid_ = 0;
    std::optional<int> end_status_;
    int stop_signal_ = 0; // It is 0 while the child runs.
    bool owes_stop_ = false;
};

// Replaces this process with the command, where not even a `Child` could be made. Throws CannotStart.
[[noreturn]] void become_command(const std::vector<std::string>& command);

} // namespace iogauge::cli
