// Follows processes with ptrace and records their system calls, in one file for each program as the library does. A
// Tracer must stay on one thread; when that thread ends, the kernel detaches the tracees without interrupting them.
#pragma once

#include "trap/collector.hpp"
#include "trap/fast_path.hpp"
#include "trap/remote.hpp"
#include "trap/tracee.hpp"

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <sys/resource.h>
#include <unordered_map>

namespace iogauge::trap {

struct TraceOptions {
    std::string directory;
    std::string spill;
    runtime::Options recorded = runtime::default_options;
    bool follows_children = true;
    bool patches = false;
};

// False in a build without libdw.
bool can_find_sites();

class Tracer {
public:
    explicit Tracer(TraceOptions options);

    // For a child that is about to install the filter and exec. The kernel kills it and its descendants if the tracer
    // dies, because their trapped calls would all fail from then on. Returns 0 or an errno value.
    int seize_new(int pid);

    // Throws, with the reason and the remedy, if the process cannot be traced. Returns the path of its recording.
    std::string attach(int pid);

    // Returns when no tracee is left, or when a signal interrupts the wait and `stop` is set.
    void run(const std::atomic<bool>& stop);

private:
    struct Program {
        runtime::Process process;
        stacks::RemoteCallSites sites;
        std::unique_ptr<FastPath> fast_path; // null if its code is never patched
        int pid = 0;
        int parent_pid = 0;

        Program() = default;
        ~Program() {
            fast_path.reset();
            process.end();
        }
        Program(const Program&) = delete;
        Program& operator=(const Program&) = delete;
    };
    struct Task {
        std::shared_ptr<Program> program; // null before the command's first exec
        runtime::Thread* thread = nullptr;
        // The tracer has sent PTRACE_INTERRUPT, and the resulting stop has not been seen yet.
        bool stop_pending = false;
        bool inside_call = false; // its last stop was a call's entry
        bool is_borrowed = false; // It is making a call for the fast path.
        bool is_in_fragile_call = false;
        bool job_stopped = false;
        bool was_job_stopped = false; // at the last SIGCONT
        // The last call returned EINTR itself, rather than one of the kernel's restart codes.
        bool failed_with_eintr = false;
        int64_t call_began_ns = 0;
        std::optional<runtime::SystemCall> call;
        // A call that a signal interrupted. Whether it fails or restarts is known only when the handler returns.
        std::optional<runtime::SystemCall> interrupted;

        [[nodiscard]] bool stops_at_exit() const { return call || is_borrowed || is_in_fragile_call; }
        [[nodiscard]] FastPath* fast_path() const { return program ? program->fast_path.get() : nullptr; }
    };

    struct Stop {
        int tid = 0;
        int status = 0;
        rusage usage{};
    };

    std::shared_ptr<Program> begin_program(int pid, uint32_t traits = 0);
    Task& add_task(int tid, std::shared_ptr<Program> program);
    Task& task_for(int tid);
    Stop next_stop();
    bool serve_next_stop();
    void prepare_to_detach();
    void on_stop(int tid, int status, Ticks moment);
    void on_system_call(int tid, Task& task, Ticks moment);
    void on_entry(int tid, Task& task, runtime::SystemCall call, uint64_t next_instruction);
    void on_interruption(int tid, Task& task, Ticks moment);
    void on_return(int tid, Task& task, int64_t value, bool failed, Ticks moment);
    void record(Task& task, const runtime::SystemCall& call);
    void on_needless_wakeup(int tid, Task& task);
    static void invalidate_positions(Program& program);
    bool start_collecting();
    std::optional<std::vector<int>> stop_other_threads(int tid, bool must);
    void on_exec(int pid);
    void on_end(int tid, int status, const rusage& usage);
    void resume(int tid, const Task& task, int signal) const;
    [[nodiscard]] Ticks clock() const { return options_.recorded.level >= Level::time ? now() : 0; }

    TraceOptions options_;
    bool filtered_ = false;
    bool leaving_ = false;
    uint32_t architecture_;
    StoppedThread stopped_;
    std::unordered_map<int, Task> tasks_;
    std::deque<Stop> waiting_;
    PatchingState patching_;
    std::mutex turn_; // The tracer gives it to the collector only while it waits for a stop.
    std::optional<Collector> collector_;
};

} // namespace iogauge::trap
