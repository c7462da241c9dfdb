#include "library/control/other_process.hpp"

#include "core/base/proc.hpp"
#include "core/base/text.hpp"
#include "core/recording/pending.hpp"
#include "library/control/selection.hpp"

namespace iogauge::control {
namespace {

using recording::Ending;
using recording::Source;

bool is_in_kernel_account(const Event& event) {
    const std::string_view name = event.name;
    return name == "READ_BYTES" || name == "WRITE_BYTES" || name == "READ_CALLS" || name == "WRITE_CALLS";
}

} // namespace

// A forked child also maps its ancestors' recordings, and a tracer those of all its tracees.
bool OtherProcess::find_recording(int holder) {
    const ProcFile maps(holder, "maps");
    for (std::string_view rest = maps.text(); const auto path = recording::take_mapped_recording(rest);) {
        if (store().observe(*path) != 0)
            continue;
        // The id that a shell gives for `iogauge run -- COMMAND &` stands for the command.
        if (const int command = recording::command_started_by(header(), pid_); command != 0 && tid_ == 0)
            command_pid_ = command;
        const recording::ThreadRecord* thread = nullptr;
        if (header().pid == pid_ && header().source != Source::launcher && load(header().ending) == Ending::unknown &&
            (tid_ == 0 || slot_of_thread(store(), tid_, &thread) != 0))
            return true;
        store().close();
    }
    return false;
}

bool OtherProcess::use_helper() {
    if (!(helper_ = TrapHelper::acquire(pid_, why_not_trapped_)))
        return false;
    // The helper may have been at work for another set since before an exec.
    if (store().observe(helper_->first_recording()) == 0) {
        while (follow_exec()) {
        }
        return true;
    }
    TextBuilder(why_not_trapped_) << "the helper that traps it failed";
    close();
    return false;
}

bool OtherProcess::open(Problem& problem) {
    if (store().is_open())
        return true;
    const ProcFile status(pid_, "status");
    if (status.error() != 0) {
        TextBuilder(problem) << "there is no process " << static_cast<uint64_t>(pid_);
        return false;
    }
    pid_ = static_cast<int>(status.number("Tgid").value_or(pid_));
    const auto tracer = static_cast<int>(status.number("TracerPid").value_or(0));
    if (find_recording(pid_))
        return true;
    if (command_pid_ != 0) {
        pid_ = std::exchange(command_pid_, 0);
        return open(problem);
    }
    if ((tracer != 0 && !TrapHelper::exists(pid_) && find_recording(tracer)) || use_helper())
        return true;
    from_proc_ = ProcFile(pid_, "io").error() == 0 && store().create_anonymous({.program = {}}) == 0;
    if (!from_proc_)
        TextBuilder(problem) << why_not_trapped_;
    return from_proc_;
}

void OtherProcess::close() {
    store().close();
    from_proc_ = false;
    if (helper_)
        std::exchange(helper_, nullptr)->release();
}

bool OtherProcess::can_give(const EventRequest& request, Problem& problem) const {
    const Event& event = *request.event;
    TextBuilder text(problem);
    text << event.name << " cannot be read from process " << static_cast<uint64_t>(pid_) << ": ";
    if (from_proc_) {
        text << why_not_trapped_
             << "; without that, only READ_BYTES, WRITE_BYTES, READ_CALLS and WRITE_CALLS work, and without :path";
        return is_in_kernel_account(event) && request.glob[0] == '\0';
    }
    if ((event.needs & needs_probe) != 0)
        text << "only a process itself can tell whether a call would block; add the event there";
    else if ((event.needs & (needs_mappings | needs_faults)) != 0)
        text << "only a process itself can count what is in its mappings; add the event there";
    else if ((event.needs & needs_rings) != 0 && (load(header().notes) & recording::io_uring_unseen) != 0)
        text << "some of its use of io_uring cannot be seen; `iogauge report` tells why";
    else if ((request.needs() & needs_file_totals) != 0)
        text << "with :path, only a process itself can count this; use READ_BYTES, WRITE_BYTES or the POSIX_ events";
    else if ((event.needs & needs_clock) != 0 && header().level < Level::time)
        text << "it is recorded without times; run it with --level time";
    else if ((event.family == Family::mpi || event.layer != IoLayer::posix) && header().source != Source::replacement)
        text << "trapping sees system calls, not streams or MPI; use the POSIX_ events, or start it with iogauge run";
    else
        return true;
    return false;
}

void OtherProcess::refresh() {
    if (!from_proc_)
        return recording::await_buffered_calls(header(), pid_);
    char name[32];
    if (tid_ != 0)
        TextBuilder(name) << "task/" << static_cast<uint64_t>(tid_) << "/io";
    else
        TextBuilder(name) << "io";
    // After the process has gone, its last values stand.
    const ProcFile account(pid_, name);
    auto& [reads, writes] = store().shared_totals().direct;
    reads.bytes = account.number("rchar").value_or(reads.bytes);
    reads.calls = account.number("syscr").value_or(reads.calls);
    writes.bytes = account.number("wchar").value_or(writes.bytes);
    writes.calls = account.number("syscw").value_or(writes.calls);
}

bool OtherProcess::follow_exec() {
    if (load(header().ending) != Ending::exec)
        return false;
    // Names end in -IMAGE.iog.
    std::string_view stem = store().path();
    stem.remove_suffix(std::strlen(recording::file_suffix));
    const size_t digits = stem.rfind('-') + 1;
    const uint64_t image = parse_count({stem.data() + digits, stem.size() - digits}).value_or(0);
    char next[PATH_MAX];
    TextBuilder(next) << std::string_view(stem.data(), digits) << image + 1 << recording::file_suffix;
    if (stores_[1 - current_].observe(next) != 0)
        return false;
    store().close();
    current_ = 1 - current_;
    return true;
}

bool OtherProcess::is_followed() const {
    return load(header().ending) != Ending::detached;
}

} // namespace iogauge::control
