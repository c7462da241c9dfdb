#include "command/load/job_outcome.hpp"

#include "command/load/job_identity.hpp"
#include "core/base/text.hpp"

#include <csignal>

namespace iogauge::analysis {
namespace {

using recording::Ending;
using recording::Header;

struct End {
    Fate fate;
    int code;

    [[nodiscard]] bool is_success() const {
        return (fate == Fate::exited || fate == Fate::immediate_exit) && code == 0;
    }
};

class Outcome {
public:
    Outcome(Job& job, const ProcessTree& tree) : job_(job), nodes_(tree.all()) {
        for (const ProcessNode* node : nodes_)
            if (node->first().pid == 1 && node->first().pid_namespace != 0 && node->end() != 0)
                ended_namespaces_[{text_of(node->first().host), node->first().pid_namespace}] = node->end();
    }

    void describe_processes() {
        for (const ProcessNode* node : nodes_) {
            if (!node->row)
                continue;
            ProcessRow& row = job_.processes[*node->row];
            row.parent = node->first().parent_pid;
            const ProcessNode* ancestor = node->parent;
            while (ancestor && !ancestor->row)
                ancestor = ancestor->parent;
            row.parent_row = ancestor ? ancestor->row : std::nullopt;
            row.command = node->last_command;
            row.start = moment(node->first(), node->first().start_ticks);
            if (const auto end = end_moment(*node))
                row.elapsed = excess(*end, *row.start);
            const End end = end_of(*node);
            if (row.fate == Fate::unknown || (row.fate == Fate::collected_early && end.fate != Fate::unknown)) {
                row.fate = end.fate;
                row.code = end.code;
            }
            if (row.fate == Fate::unknown && (job_.notes & recording::outlived) != 0)
                row.fate = Fate::detached;
            // Its next program may well be in another of the recording's files.
            if (job_.is_part_of_recording && row.fate == Fate::unmeasured_exec)
                row.fate = Fate::untold;
        }
    }

    void describe_job() {
        std::vector<const ProcessNode*> launchers;
        std::ranges::copy_if(nodes_, std::back_inserter(launchers), &ProcessNode::is_launcher);
        std::ranges::stable_sort(launchers, {}, [](const ProcessNode* node) { return node->first().rank; });
        if (launchers.empty())
            return describe_without_launcher();
        job_.command = launchers.front()->first_command;
        job_.elapsed = 0;
        End worst{Fate::exited, 0};
        for (const ProcessNode* launcher : launchers) {
            const Header& header = launcher->first();
            End end{fate_of(header, launcher->is_running), header.end_code};
            const ProcessNode* command = command_of(*launcher);
            job_.command_unmeasured |= !command && end.fate != Fate::running && header.spilled_processes == 0 &&
                                       job_.errors.empty() && job_.unbegun.empty() && !job_.is_part_of_recording &&
                                       job_.lost_files == 0;
            if (command && command->row && launchers.size() == 1) {
                ProcessRow& row = job_.processes[*command->row];
                row.is_the_command = true;
                // The command's process knows more than a launcher that was killed, or has detached.
                if (end.fate == Fate::unknown || end.fate == Fate::detached || row.fate == Fate::immediate_exit)
                    end = {row.fate, row.code};
            }
            worst = worst.is_success() ? end : worst;
            if (header.end_ticks == 0)
                job_.elapsed.reset();
            else if (job_.elapsed)
                job_.elapsed = std::max(*job_.elapsed, moment(header, header.end_ticks));
        }
        job_.fate = worst.fate;
        job_.code = worst.code;
    }

private:
    [[nodiscard]] uint64_t moment(const Header& header, Ticks ticks) const {
        return timebase_of(header, job_.start_realtime_ns).moment(ticks);
    }

    // The kernel kills all processes of a pid namespace when its first one ends.
    [[nodiscard]] Ticks end_of_namespace(const ProcessNode& node) const {
        const auto found = ended_namespaces_.find({text_of(node.first().host), node.first().pid_namespace});
        return found != ended_namespaces_.end() && found->second > node.last().start_ticks ? found->second : 0;
    }

    [[nodiscard]] std::optional<uint64_t> end_moment(const ProcessNode& node) const {
        // A process that did not end by itself has measured its clock's rate only briefly.
        const Ticks end = node.end() != 0 ? node.end() : end_of_namespace(node);
        const Header* clock = &node.last();
        if (node.waiter && end != node.last().end_ticks)
            for (const ProgramRun& run : node.waiter->programs)
                if (run.header->start_ticks <= end && end <= run.header->end_ticks)
                    clock = run.header;
        if (end != 0)
            return moment(*clock, end);
        return std::nullopt;
    }

    [[nodiscard]] End end_of(const ProcessNode& node) const {
        if (node.last().ending != Ending::unknown)
            return {fate_of(node.last(), node.is_running), node.last().end_code};
        if (node.seen_end)
            return {node.seen_end->ending == Ending::signalled ? Fate::signalled : Fate::exited, node.seen_end->code};
        if (node.is_running)
            return {Fate::running, 0};
        if (end_of_namespace(node) != 0)
            return {Fate::signalled, SIGKILL};
        return {recording::is_wrapped_go(node.last()) ? Fate::untold : Fate::unknown, 0};
    }

    [[nodiscard]] const ProcessNode* command_of(const ProcessNode& launcher) const {
        const auto is_command = [&](const ProcessNode* node) {
            return node->first().pid == launcher.first().command_pid && !node->is_launcher() &&
                   text_of(node->first().host) == text_of(launcher.first().host);
        };
        // One that `attach` measures is not its child.
        const bool is_attached = launcher.first().ending == Ending::detached || launcher.first().rank < 0;
        const std::vector<ProcessNode*>& candidates = is_attached ? nodes_ : launcher.children;
        const auto found = std::ranges::find_if(candidates, is_command);
        return found == candidates.end() ? nullptr : *found;
    }

    void describe_without_launcher() {
        if (nodes_.empty())
            return;
        const std::vector<const ProcessNode*> deciding = processes_that_decide_status(nodes_);
        // A scheduler that kills a job's script kills the rest with it, and nobody is left to see their ends.
        const bool was_cancelled = deciding.size() == 1 && !deciding.front()->job.task_pid.empty() &&
                                   deciding.front()->last().ending == Ending::signalled;
        job_.elapsed = 0;
        for (const ProcessNode* node : nodes_) {
            const auto end = node->became_unmeasured() && node->end() == 0
                                 ? moment(node->last(), node->last().end_ticks)
                                 : end_moment(*node);
            if (end || !was_cancelled || node->is_running)
                job_.elapsed = end && job_.elapsed ? std::optional(std::max(*job_.elapsed, *end)) : std::nullopt;
        }
        const auto first_with_row =
            std::ranges::find_if(nodes_, [](const ProcessNode* node) { return node->row.has_value(); });
        if (first_with_row != nodes_.end())
            job_.command = (deciding.empty() ? *first_with_row : deciding.front())->first_command;
        End worst{deciding.empty() ? Fate::untold : Fate::exited, 0};
        for (const ProcessNode* node : deciding) {
            End end = end_of(*node);
            if (node->row && job_.processes[*node->row].fate != Fate::became_launcher) {
                job_.processes[*node->row].is_the_command = deciding.size() == 1;
                end = {job_.processes[*node->row].fate, job_.processes[*node->row].code};
            }
            worst = worst.is_success() ? end : worst;
        }
        job_.fate = worst.fate;
        job_.code = worst.code;
    }

    Job& job_;
    const std::vector<ProcessNode*>& nodes_;
    std::map<std::pair<std::string_view, uint32_t>, Ticks> ended_namespaces_;
};

} // namespace

void describe_outcome(Job& job, const ProcessTree& tree) {
    Outcome outcome(job, tree);
    outcome.describe_processes();
    outcome.describe_job();
}

} // namespace iogauge::analysis
