#include "command/load/job_outcome.hpp"

#include "core/base/text.hpp"

namespace iogauge::analysis {

using recording::Header;
using recording::ProcessFile;

JobOutcome::JobOutcome(Job& job, const Inventory& inventory) : job_(job) {
    for (const Image* image : inventory.in_merging_order())
        recorded_processes_.insert(key_of(image->header, image->header.pid));
}

JobOutcome::ProcessKey JobOutcome::key_of(const Header& header, int64_t pid) {
    return {std::string(text_of(header.host)), static_cast<int>(pid)};
}

uint64_t JobOutcome::moment(const Header& header, Ticks ticks) const {
    return timebase_of(header, job_.start_realtime_ns).moment(ticks);
}

void JobOutcome::add_child_ends(const ProcessFile& file) {
    for (const recording::ChildEnd& end : file.child_ends)
        if (end.ending == recording::Ending::signalled)
            killed_[key_of(file.header, end.pid)] = end.code;
}

void JobOutcome::add_launcher(const ProcessFile& file) {
    const Header& header = file.header;
    const Fate fate = fate_of(header);
    if (commands_.empty()) {
        job_.command = file.arguments;
        job_.mounts = file.mounts;
        job_.level = header.level;
    }
    if (commands_.empty() || (job_.fate == Fate::exited && job_.code == 0)) {
        job_.fate = fate;
        job_.code = header.end_code;
    }
    if (header.end_ticks != 0 && (commands_.empty() || job_.elapsed))
        job_.elapsed = std::max(job_.elapsed.value_or(0), moment(header, header.end_ticks));
    else
        job_.elapsed.reset();
    const ProcessKey command = key_of(header, header.command_pid);
    commands_[command] = header.end_ticks;
    job_.command_unmeasured |= fate != Fate::running && header.spilled_processes == 0 && job_.errors.empty() &&
                               job_.unbegun.empty() && !recorded_processes_.contains(command);
}

void JobOutcome::add_program(const Header& header) {
    last_end_ = std::max(last_end_, moment(header, header.end_ticks));
    if (job_.processes.empty())
        first_end_ = header.end_ticks != 0 ? moment(header, header.end_ticks) : UINT64_MAX;
    else
        last_start_ = std::max(last_start_, moment(header, header.start_ticks));
}

Ticks JobOutcome::end_seen_by_launcher(const Header& header) const {
    const auto command = commands_.find(key_of(header, header.pid));
    return command == commands_.end() ? 0 : command->second;
}

bool JobOutcome::outlived_command(const Header& header) const {
    return job_.elapsed && moment(header, header.end_ticks) > *job_.elapsed &&
           !commands_.contains(key_of(header, header.pid));
}

void JobOutcome::settle_fate(ProcessRow& process) {
    const ProcessKey key{process.host, process.pid};
    if (const auto killed = killed_.find(key); killed != killed_.end() && process.fate == Fate::unknown) {
        process.fate = Fate::signalled;
        process.code = killed->second;
    }
    if (process.fate == Fate::unknown && (job_.notes & recording::outlived) != 0)
        process.fate = Fate::detached;
    // Without a launcher the first process stands for the job, unless it is only the first of a script's steps.
    if (commands_.empty() && last_start_ > first_end_) {
        job_.fate = Fate::untold;
        return;
    }
    // The command's process knows more than a launcher that was killed, or has detached.
    process.is_the_command =
        commands_.empty() ? &process == job_.processes.data() : commands_.size() == 1 && commands_.contains(key);
    if (process.is_the_command &&
        (job_.fate == Fate::unknown || job_.fate == Fate::detached || process.fate == Fate::immediate_exit)) {
        job_.fate = process.fate;
        job_.code = process.code;
    }
}

void JobOutcome::finish() {
    for (ProcessRow& process : job_.processes)
        settle_fate(process);
    const auto may_go_on = [](const ProcessRow& row) {
        return row.fate == Fate::running || row.fate == Fate::collected_early || row.fate == Fate::unknown;
    };
    if (commands_.empty() && last_end_ != 0 && std::ranges::none_of(job_.processes, may_go_on))
        job_.elapsed = last_end_;
}

} // namespace iogauge::analysis
