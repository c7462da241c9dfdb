#include "trap/tracer.hpp"

#include "core/base/proc.hpp"
#include "core/base/scheduler.hpp"
#include "core/recording/account.hpp"
#include "library/runtime/mappings.hpp"
#include "library/runtime/uring/rings.hpp"
#include "trap/filter.hpp"
#include "trap/interruption.hpp"
#include "trap/system_call_info.hpp"

#include <fmt/format.h>
#include <fstream>
#include <set>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

namespace iogauge::trap {
namespace {

using recording::Ending;

bool is_stop_signal(int signal) {
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

// The kernel's own codes for "start again", which the program never sees.
bool is_restart(int64_t result) {
    return result <= -512 && result >= -516;
}

bool ignores(int tid, int signal) {
    const std::string mask(ProcFile(tid, "status").field("SigIgn"));
    return (std::strtoull(mask.c_str(), nullptr, 16) >> (signal - 1) & 1) != 0;
}

// Points into `block`, which holds one variable after another.
std::vector<char*> variables_in(std::string& block) {
    std::vector<char*> variables;
    for (size_t at = 0; at < block.size(); at += std::strlen(&block[at]) + 1)
        variables.push_back(&block[at]);
    variables.push_back(nullptr);
    return variables;
}

// Go's linker puts a note with the build id into a program's first pages. Other languages are not told apart here.
recording::Language language_of(int pid) {
    std::array<char, 8192> start{};
    std::ifstream(fmt::format("/proc/{}/exe", pid), std::ios::binary).read(start.data(), start.size());
    constexpr std::string_view note("\4\0\0\0Go\0\0", 8);
    const bool is_go = std::string_view(start.data(), start.size()).find(note) != std::string_view::npos;
    return is_go ? recording::Language::go : recording::Language::unknown;
}

} // namespace

bool can_find_sites() {
    return stacks::can_walk_remote_stacks();
}

Tracer::Tracer(TraceOptions options)
    : options_(std::move(options)), architecture_(native_architecture()),
      stopped_([this](int tid) { return !tasks_.contains(tid); }) {
    patching_.start_collecting = [this] { return start_collecting(); };
    patching_.stop_other_threads = [this](int tid, bool must) { return stop_other_threads(tid, must); };
}

bool Tracer::start_collecting() {
    const auto collect = [this] {
        std::set<FastPath*> done{nullptr};
        size_t calls = 0;
        for (const auto& [tid, task] : tasks_) {
            if (done.insert(task.fast_path()).second) {
                stopped_.become(tid);
                calls += task.fast_path()->collect();
            }
        }
        return calls;
    };
    try {
        if (!collector_)
            collector_.emplace(turn_, collect);
    } catch (const std::system_error&) {
        return false;
    }
    return true;
}

std::shared_ptr<Tracer::Program> Tracer::begin_program(int pid, uint32_t traits) {
    const auto parent_pid = static_cast<int>(ProcFile(pid, "status").number("PPid").value_or(0));
    char name[PATH_MAX] = {};
    runtime::read_link(fmt::format("/proc/{}/exe", pid).c_str(), name);
    std::string environment(ProcFile(pid, "environ").text());
    const std::vector<char*> variables = variables_in(environment);
    const ProcFile command_line(pid, "cmdline");
    std::array<char, 1024> job_variables{};
    const recording::Identity identity{.source =
                                           filtered_ ? recording::Source::trapping : recording::Source::attachment,
                                       .level = options_.recorded.level,
                                       .pid = pid,
                                       .parent_pid = parent_pid,
                                       .place = find_job_place(variables.data()),
                                       .program = name,
                                       .memory_budget = options_.recorded.memory_budget,
                                       .traits = traits | recording::traits_of(language_of(pid)),
                                       .command_line = command_line.text(),
                                       .job_variables = copy_job_variables(variables.data(), job_variables)};
    auto program = std::make_shared<Program>();
    program->pid = pid;
    program->parent_pid = parent_pid;
    recording::Store& store = program->process.store;
    if (const int error = store.create_in(options_.directory, identity);
        error != 0 && store.spill_into(options_.spill, error) != 0 && store.create_anonymous(identity) != 0)
        throw std::bad_alloc();
    if (recording::ProcessAccount* account = store.account())
        account->inherited_peak = ProcFile(parent_pid, "status").number("VmHWM").value_or(0) * 1024;
    program->process.begin(stopped_, true, options_.recorded);
    // A call's site can be found only while its thread is stopped.
    if (filtered_ && options_.patches && !options_.recorded.keeps_call_sites())
        program->fast_path = make_fast_path(program->process, patching_, (traits & recording::began_by_fork) != 0);
    return program;
}

Tracer::Task& Tracer::add_task(int tid, std::shared_ptr<Program> program) {
    Task& task = tasks_[tid] = {};
    task.thread = program ? program->process.threads.add(tid) : nullptr;
    if (task.thread && task.thread->keeps_call_sites)
        program->sites.serve(*task.thread);
    task.program = std::move(program);
    return task;
}

// A new thread or process may stop before its parent's clone or fork event is reported.
Tracer::Task& Tracer::task_for(int tid) {
    if (const auto known = tasks_.find(tid); known != tasks_.end())
        return known->second;
    const auto pid = static_cast<int>(ProcFile(tid, "status").number("Tgid").value_or(tid));
    if (const auto leader = tasks_.find(pid); leader != tasks_.end())
        return add_task(tid, leader->second.program);
    for (const auto& [other, task] : tasks_) // the leader had ended before the attachment
        if (pid != tid && task.program && task.program->pid == pid)
            return add_task(tid, task.program);
    Task& child = add_task(tid, begin_program(pid, recording::began_by_fork));
    // What a child touches in memory that it shares with its parent is counted there.
    if (child.thread && !share_memory(pid, child.program->parent_pid))
        runtime::adopt_mappings(*child.thread);
    return child;
}

void Tracer::resume(int tid, const Task& task, int signal) const {
    if (task.stop_pending) // any other stop cancels the requested one, so ask again
        ptrace(PTRACE_INTERRUPT, tid, nullptr, 0);
    ptrace(leaving_ || (filtered_ && !task.stops_at_exit()) ? PTRACE_CONT : PTRACE_SYSCALL, tid, nullptr, signal);
}

void Tracer::record(Task& task, const runtime::SystemCall& call) {
    FastPath* fast_path = task.fast_path();
    if (fast_path)
        fast_path->before_change(&call);
    runtime::record_system_call(*task.thread, call, stopped_);
    task.thread->finish_call(nullptr);
    if (fast_path)
        fast_path->after_change(call);
    if (call.number == SYS_mmap && !call.outcome.failed() && (call.arguments[2] & PROT_EXEC) != 0)
        task.program->sites.invalidate_modules();
}

void Tracer::on_return(int tid, Task& task, int64_t value, bool failed, Ticks moment) {
    std::optional<runtime::SystemCall> call = std::exchange(task.call, std::nullopt);
    if (call && call->number == SYS_rt_sigreturn) {
        call = std::exchange(task.interrupted, std::nullopt);
        if (call && value == -EINTR)
            record(task, *call);
    } else if (call) {
        const bool interrupted = is_restart(value) || value == -EINTR;
        call->outcome.result = failed ? -1 : value;
        call->outcome.error = interrupted ? EINTR : failed ? static_cast<int>(-value) : 0;
        call->outcome.time.end = moment;
        task.failed_with_eintr = value == -EINTR;
        if (!interrupted)
            return record(task, *call);
        task.interrupted = call;
        if (FastPath* fast_path = task.fast_path()) // so that a restart is seen as one
            fast_path->trap_next_call(tid);
    }
}

void Tracer::on_system_call(int tid, Task& task, Ticks moment) {
    SystemCallInfo info{};
    if (!task.thread || !info.read(tid))
        return;
    task.inside_call = !info.is_exit();
    task.is_in_fragile_call = false;
    if (!info.is_exit()) {
        // A system-call-entry stop and a seccomp stop give the number and arguments in the same layout.
        runtime::SystemCall call{.number = static_cast<long>(info.entry.nr)};
        std::copy(std::begin(info.entry.args), std::end(info.entry.args), call.arguments.begin());
        if (info.arch == architecture_)
            on_entry(tid, task, call, info.instruction_pointer);
    } else if (std::exchange(task.is_borrowed, false)) {
        task.fast_path()->end_borrowed_call(tid, info.exit.rval);
    } else {
        on_return(tid, task, info.exit.rval, info.exit.is_error != 0, moment);
        if (FastPath* fast_path = task.fast_path())
            fast_path->on_exit(tid);
    }
}

void Tracer::on_entry(int tid, Task& task, runtime::SystemCall call, uint64_t next_instruction) {
    FastPath* fast_path = task.fast_path();
    if (const auto entry =
            fast_path ? fast_path->on_entry(tid, *task.thread, call, next_instruction) : FastPath::Entry::proceeds;
        entry != FastPath::Entry::proceeds) {
        task.is_borrowed = entry == FastPath::Entry::borrowed;
        return;
    }
    task.is_in_fragile_call = call.number == fragile_call;
    if (std::ranges::count(ending_calls, call.number) != 0) {
        if (fast_path)
            fast_path->collect();
        runtime::count_before_end(*task.thread, stopped_);
        runtime::note_mappings_final(task.program->process, call.number == SYS_exit_group);
    }
    if (!(call.number == SYS_rt_sigreturn ? task.interrupted.has_value()
                                          : runtime::is_measured_system_call(call.number)))
        return;
    if (task.interrupted && task.interrupted->number == call.number && task.interrupted->arguments == call.arguments) {
        task.call = std::exchange(task.interrupted, std::nullopt); // started again, so it is one call
        return;
    }
    if (fast_path)
        fast_path->before_change(&call);
    task.call_began_ns = clock_ns(CLOCK_MONOTONIC);
    call.outcome.time.start = clock();
    runtime::begin_system_call(*task.thread, call, stopped_);
    if (runtime::needs_result(call))
        task.call = call;
}

void Tracer::on_needless_wakeup(int tid, Task& task) {
    // A restart begins the timeout afresh, so frequent signals could put it off for ever.
    const auto limit = task.interrupted && task.failed_with_eintr
                           ? timeout_of(task.program->pid, *task.interrupted, stopped_)
                           : std::nullopt;
    if (!limit || clock_ns(CLOCK_MONOTONIC) - task.call_began_ns < limit->ns) {
        hide_interruption(tid);
    } else if (hide_interruption(tid, limit->result)) {
        task.call = std::exchange(task.interrupted, std::nullopt);
        on_return(tid, task, limit->result, limit->result < 0, clock());
    }
}

void Tracer::on_interruption(int tid, Task& task, Ticks moment) {
    FastPath* fast_path = task.fast_path();
    if (auto call = fast_path ? fast_path->on_interruption(tid) : std::nullopt) {
        const int64_t result = call->outcome.result;
        task.call = call;
        task.call_began_ns = clock_ns(CLOCK_MONOTONIC);
        on_return(tid, task, result, result < 0, moment);
    }
}

void Tracer::invalidate_positions(Program& program) {
    if (program.fast_path)
        program.fast_path->before_change(nullptr);
    program.process.open_files.invalidate_positions();
}

void Tracer::on_exec(int pid) {
    // Whichever thread called exec now has the leader's id, and the others are gone.
    unsigned long former_tid = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, nullptr, &former_tid);
    const std::shared_ptr<Program> replaced = task_for(static_cast<int>(former_tid)).program;
    if (replaced && replaced->fast_path)
        replaced->fast_path->collect();
    if (replaced)
        runtime::note_mappings_final(replaced->process, true);
    tasks_.erase(static_cast<int>(former_tid));
    add_task(pid, begin_program(pid));
    if (replaced)
        replaced->process.store.note_end(Ending::exec, 0);
}

void Tracer::on_stop(int tid, int status, Ticks moment) {
    const int signal = WSTOPSIG(status);
    const int event = status >> 16;
    if (event == PTRACE_EVENT_EXEC)
        on_exec(tid);
    const bool is_new = !tasks_.contains(tid);
    Task& task = task_for(tid);
    if (is_new && task.fast_path())
        task.fast_path()->on_first_stop(tid);
    const bool is_call_stop = event == PTRACE_EVENT_SECCOMP || signal == (SIGTRAP | 0x80);
    if (!is_call_stop && (event == 0 || event == PTRACE_EVENT_STOP))
        on_interruption(tid, task, moment);
    int delivered = 0;
    const bool is_job_stop = event == PTRACE_EVENT_STOP && is_stop_signal(signal);
    task.inside_call = false;
    task.stop_pending = task.stop_pending && event != PTRACE_EVENT_STOP;
    if (is_call_stop) {
        on_system_call(tid, task, moment);
    } else if (is_job_stop) {
        task.job_stopped = true;
        ptrace(PTRACE_LISTEN, tid, nullptr, 0); // stays stopped until SIGCONT, as job control expects
        return;
    } else if (event == PTRACE_EVENT_STOP) {
        // SIGCONT brings every thread here, whether or not it had been stopped.
        task.was_job_stopped = std::exchange(task.job_stopped, false);
        if (!task.was_job_stopped)
            on_needless_wakeup(tid, task);
    } else if (event == 0) {
        delivered = signal;
        // A stop signal that takes effect would interrupt the call without a tracer too, so that EINTR is not hidden.
        if (is_stop_signal(signal) ? ignores(tid, signal) : signal != SIGCONT || !task.was_job_stopped)
            on_needless_wakeup(tid, task);
    } else if (task.program && event != PTRACE_EVENT_EXEC) {
        if (FastPath* fast_path = task.fast_path())
            fast_path->on_clone(tid);
        if (event != PTRACE_EVENT_CLONE)
            invalidate_positions(*task.program);
    }
    resume(tid, task, delivered);
}

void Tracer::on_end(int tid, int status, const rusage& usage) {
    const auto ended = tasks_.extract(tid);
    Program* program = ended ? ended.mapped().program.get() : nullptr;
    if (program && program->fast_path)
        program->fast_path->on_end(tid);
    // The leader's end is reported last, unless it had ended before the attachment.
    if (!program || (tid != program->pid && ended.mapped().program.use_count() > 1) ||
        program->process.store.header().ending == Ending::exec)
        return;
    if (runtime::Thread* thread = ended.mapped().thread) // The tracer's own mappings of the rings are still there.
        runtime::uring::finish_rings(*thread, stopped_);
    if (recording::ProcessAccount* account = program->process.store.account()) {
        account->with_children = recording::Usage::of(usage);
        account->own_storage_bytes = 0; // The tracer has written the recording.
    }
    if (WIFSIGNALED(status))
        program->process.store.note_end(Ending::signalled, WTERMSIG(status));
    else
        program->process.store.note_end(Ending::exited, WEXITSTATUS(status));
    if (const auto parent = tasks_.find(program->parent_pid); parent != tasks_.end() && parent->second.program) {
        stopped_.become(program->parent_pid);
        invalidate_positions(*parent->second.program);
    }
}

// waitpid always reports the first waiting tracee, so busy ones could starve the rest. For fairness, all waiting
// tracees are collected before any is served.
Tracer::Stop Tracer::next_stop() {
    const auto wait = [](int options) {
        Stop stop;
        stop.tid = wait4(-1, &stop.status, __WALL | __WNOTHREAD | options, &stop.usage);
        return stop;
    };
    if (waiting_.empty()) {
        Stop stop = wait(0);
        if (stop.tid < 0 || tasks_.size() < 2)
            return stop;
        do
            waiting_.push_back(stop);
        while ((stop = wait(WNOHANG)).tid > 0);
    }
    const Stop stop = waiting_.front();
    waiting_.pop_front();
    return stop;
}

// False if a signal or the lack of tracees ended the wait.
bool Tracer::serve_next_stop() {
    const auto [tid, status, usage] = next_stop();
    if (tid <= 0)
        return false;
    const Ticks moment = clock();
    const std::scoped_lock held(turn_);
    stopped_.become(tid);
    if (WIFSTOPPED(status))
        on_stop(tid, status, moment);
    else
        on_end(tid, status, usage);
    if (collector_)
        collector_->collect_if_due();
    return true;
}

// A thread that is detached while it is stopped at a call's entry makes that call as if a signal were pending. So each
// thread that may yet stop there is brought to a safe stop first. One that is blocked in a call is left alone.
void Tracer::prepare_to_detach() {
    leaving_ = true;
    for (auto& [tid, task] : tasks_)
        if (!task.inside_call && !task.job_stopped && ptrace(PTRACE_INTERRUPT, tid, nullptr, 0) == 0)
            task.stop_pending = true;
    const auto stop_pending = [](const auto& entry) { return entry.second.stop_pending; };
    // A thread may hang in the kernel. The caller sends a signal every millisecond, which limits this wait to about two
    // seconds.
    for (int waits_left = 2000;
         !waiting_.empty() || (waits_left > 0 && std::any_of(tasks_.begin(), tasks_.end(), stop_pending));)
        waits_left -= serve_next_stop() ? 0 : 1;
}

void Tracer::run(const std::atomic<bool>& stop) {
    while (!stop && (serve_next_stop() || errno == EINTR)) {
    }
    if (stop)
        prepare_to_detach();
    collector_.reset();
    for (const auto& [tid, task] : tasks_) {
        if (!task.thread || task.program->process.store.header().ending != Ending::unknown)
            continue;
        stopped_.become(tid);
        runtime::uring::poll_rings(*task.thread, stopped_, true);
        runtime::examine_mappings(*task.thread);
        runtime::note_mappings_final(task.program->process, true);
        task.program->process.store.note_end(Ending::detached, 0);
    }
}

} // namespace iogauge::trap
