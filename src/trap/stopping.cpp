// Stops a program's other threads for a moment, so that its code can be changed.
#include "trap/tracer.hpp"

#include "trap/interruption.hpp"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

namespace iogauge::trap {

// A thread in a measured call needs no interruption: it will stop when that call returns.
std::optional<std::vector<int>> Tracer::stop_other_threads(int tid, bool must) {
    const Program* program = tasks_.at(tid).program.get();
    std::vector<int> running;
    for (const auto& [other, task] : tasks_)
        if (other != tid && task.program.get() == program && !task.stops_at_exit() && !task.job_stopped &&
            std::ranges::count(waiting_, other, &Stop::tid) == 0)
            running.push_back(other);
    if (!must && !std::ranges::all_of(running, can_be_interrupted))
        return std::nullopt;
    for (const int other : running)
        ptrace(PTRACE_INTERRUPT, other, nullptr, 0);

    // One that has not stopped by then is waiting in the kernel, and will stop before it runs the program's code again.
    constexpr int64_t patience_ns = 50'000'000;
    const int64_t deadline = clock_ns(CLOCK_MONOTONIC) + patience_ns;
    for (const int other : running) {
        Stop stop;
        while ((stop.tid = wait4(other, &stop.status, __WALL | WNOHANG, &stop.usage)) == 0 &&
               clock_ns(CLOCK_MONOTONIC) < deadline)
            sched_yield();
        if (stop.tid > 0)
            waiting_.push_back(stop);
    }
    return running;
}

} // namespace iogauge::trap
