// Counting another process.
#pragma once

#include "core/recording/store.hpp"
#include "library/control/event_name.hpp"
#include "library/control/trap_helper.hpp"

namespace iogauge::control {

// A reason with its remedy, for PAPI_strerror.
using Problem = char[512];

// Another process. It is read from the recording that it already has; failing that, a helper traps its system calls;
// failing that, /proc gives what it can.
class OtherProcess {
public:
    // With a thread id, only that thread need be readable.
    OtherProcess(int pid, int tid) : pid_(pid), tid_(tid) {}
    ~OtherProcess() { close(); }
    OtherProcess(const OtherProcess&) = delete;
    OtherProcess& operator=(const OtherProcess&) = delete;

    // Does nothing if it is open.
    bool open(Problem& problem);
    // Lets a trapped process run at full speed again.
    void close();
    bool can_give(const EventRequest& request, Problem& problem) const;

    // Brings the recording up to date. Makes system calls only if the source is /proc, or a tracer with buffers.
    void refresh();
    // After an exec, moves on to the new program's recording, if it has begun. Counts start from 0 there.
    bool follow_exec();
    // False once nothing writes the recording although the process goes on.
    [[nodiscard]] bool is_followed() const;

    [[nodiscard]] recording::Store& store() { return stores_[current_]; }
    [[nodiscard]] bool is_from_proc() const { return from_proc_; }

private:
    [[nodiscard]] const recording::Header& header() const { return stores_[current_].header(); }
    bool find_recording(int holder);
    bool use_helper();

    int pid_;
    int tid_;
    int command_pid_ = 0; // if `pid_` turns out to be an `iogauge run`
    TrapHelper* helper_ = nullptr;
    bool from_proc_ = false;
    Problem why_not_trapped_ = {};
    recording::Store stores_[2];
    int current_ = 0;
};

} // namespace iogauge::control
