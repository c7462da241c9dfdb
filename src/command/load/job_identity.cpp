#include "command/load/job_identity.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>

namespace iogauge::analysis {
namespace {

// Numbers sort by their value.
struct ShorterFirst {
    bool operator()(std::string_view a, std::string_view b) const {
        return std::pair(a.size(), a) < std::pair(b.size(), b);
    }
};
using Values = std::set<std::string_view, ShorterFirst>;

Values values_of(const std::vector<ProcessNode*>& nodes, std::string SchedulerJob::*fact) {
    Values values;
    for (const ProcessNode* node : nodes)
        if (!(node->job.*fact).empty())
            values.insert(node->job.*fact);
    return values;
}

// How many times the most often repeated top process is there, within one step of one attempt.
size_t count_runs(const std::vector<ProcessNode*>& nodes) {
    std::map<std::tuple<std::string_view, std::string_view, std::string_view, std::string_view, int>, size_t> tops;
    size_t most = 0;
    for (const ProcessNode* node : nodes)
        if (const SchedulerJob& job = node->job; node->is_top() && node->first().version >= 3 &&
                                                 node->first().source != recording::Source::attachment &&
                                                 (node->row || node->is_launcher()))
            most = std::max(most, ++tops[{job.id, job.array_index, job.attempt, job.step, node->first().rank}]);
    return most;
}

} // namespace

void identify_job(Job& job, const ProcessTree& tree) {
    const std::vector<ProcessNode*>& nodes = tree.all();
    // A fact that differs between processes is left unknown, and the remark lists its values.
    const auto take = [&](std::string SchedulerJob::*fact, const char* plural) {
        const Values values = values_of(nodes, fact);
        if (values.size() == 1)
            job.scheduler.*fact = *values.begin();
        constexpr size_t most_listed = 10;
        const std::vector<std::string_view> listed(
            values.begin(), std::next(values.begin(), std::min<ptrdiff_t>(std::ssize(values), most_listed)));
        if (values.size() > 1 && plural)
            job.remarks.push_back(fmt::format("the recording adds up {} {}: {}{}", values.size(), plural,
                                              fmt::join(listed, ", "), values.size() > most_listed ? " and more" : ""));
    };
    take(&SchedulerJob::id, "jobs");
    take(&SchedulerJob::array_index, "elements of a job array");
    take(&SchedulerJob::attempt, "attempts of a requeued job");
    take(&SchedulerJob::step, "job steps");
    for (const auto fact :
         {&SchedulerJob::name, &SchedulerJob::user, &SchedulerJob::start_time, &SchedulerJob::array_id})
        take(fact, nullptr);
    if (const size_t runs = count_runs(nodes); runs > 1 && !job.is_part_of_recording)
        job.remarks.push_back(fmt::format("the recording adds up {} commands that were started separately", runs));
    if (!nodes.empty() && (nodes.front()->first().traits & recording::has_user) != 0)
        job.user_id = nodes.front()->first().user;
}

std::vector<const ProcessNode*> processes_that_decide_status(const std::vector<ProcessNode*>& nodes) {
    const Values attempts = values_of(nodes, &SchedulerJob::attempt);
    std::vector<const ProcessNode*> scripts;
    std::vector<const ProcessNode*> ranks;
    for (const ProcessNode* node : nodes) {
        const SchedulerJob& job = node->job;
        if (!node->is_top() || !job.step.empty() || (!attempts.empty() && job.attempt != *attempts.rbegin()))
            continue;
        if (node->first().rank >= 0)
            ranks.push_back(node);
        // Slurm names the script's process. Another one was started by a script that is not measured.
        else if (job.task_pid.empty() || job.task_pid == std::to_string(node->first().pid))
            scripts.push_back(node);
    }
    // Before version 3, orphans could not be told from separate commands, except by whether they overlapped the first.
    if (!scripts.empty() && scripts.front()->first().version < 3)
        std::erase_if(scripts, [first = scripts.front()](const ProcessNode* node) {
            return node != first && (first->end() == 0 || node->first().start_ticks < first->end());
        });
    if (!scripts.empty())
        return scripts.size() == 1 ? scripts : std::vector<const ProcessNode*>{};
    const bool is_one_run = count_runs(nodes) <= 1 && values_of(nodes, &SchedulerJob::id).empty();
    return is_one_run ? ranks : std::vector<const ProcessNode*>{};
}

} // namespace iogauge::analysis
