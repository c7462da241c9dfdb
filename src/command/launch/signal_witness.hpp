// A helper process in the job's group, which does for `iogauge run` what a process cannot do for itself.
#pragma once

#include "command/launch/pipe.hpp"

#include <cstdint>

namespace iogauge::cli {

// A signal that the witness gets too was sent to the whole group, so the command has had its own. The witness also
// hands SIGSTOP and SIGKILL on from this process to the command, since neither can be caught.
class SignalWitness {
public:
    ~SignalWitness() { dismiss(); }

    // The caller has blocked all signals.
    void start();
    void dismiss();
    // For a witness that has died and been waited for.
    void forget() { pid_ = 0; }

    // `command` is 0 once the command has ended.
    void watch(int command) const;
    // Some launchers signal a job's processes one by one, so a patient witness waits a moment for its own.
    [[nodiscard]] bool also_got(int signal, bool patient) const;
    // While this process is stopped because the command is, the witness continues it when the command goes on.
    void note_own_stop(bool stopped) const;
    [[nodiscard]] int pid() const { return pid_; }

private:
    enum class Request : uint8_t { none, watch, own_stop, ask, ask_patiently };

    void send(Request request, int value) const;
    [[noreturn]] void serve(int parent) const;

    int pid_ = 0;
    Pipe requests_;
    Pipe answers_;
};

} // namespace iogauge::cli
