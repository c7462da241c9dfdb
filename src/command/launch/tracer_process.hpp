// The process that traces the command of `iogauge run --trap`.
#pragma once

#include "command/launch/pipe.hpp"
#include "trap/tracer.hpp"

namespace iogauge::cli {

// The tracer is a process of its own, outside the job's group: it must outlive every descendant of the command, and
// go on working while the terminal has stopped the job.
class TracerProcess {
public:
    explicit TracerProcess(const trap::TraceOptions& options);
    // Waits for the tracer, unless descendants of the command keep it at work.
    ~TracerProcess();

    // Runs in the command's process, before exec. Returns 0 or an errno value.
    [[nodiscard]] int submit() const;
    [[nodiscard]] int pid() const { return pid_; }

private:
    [[noreturn]] void trace(const trap::TraceOptions& options) const;

    Pipe requests_;
    Pipe replies_;
    int pid_ = 0;
};

// Whether an outer `iogauge run --trap` traces this process, so that no second tracer can.
bool is_trapped();

} // namespace iogauge::cli
