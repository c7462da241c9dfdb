// The events with :scope=job, which add up all of the recording's processes on this node.
#include "core/base/text.hpp"
#include "library/control/event_set.hpp"
#include "library/runtime/job.hpp"

namespace iogauge::control {
namespace {

// Only the totals stay behind when the command packs an ended process.
bool outlasts_packing(const EventRequest& request) {
    return request.glob[0] == '\0' && request.event->formula().of_totals != nullptr;
}

} // namespace

bool EventSet::can_count_job(const EventRequest& request) {
    const char* reason = nullptr;
    if (attached_tid_ != 0)
        reason = "an attached set cannot count with :scope=job; use a set of its own for that event";
    else if (!runtime::has_shared_recording())
        reason = ":scope=job needs a recording that the job's processes share; start the program with iogauge run, "
                 "without --trap or --level none";
    else if (runtime::is_staged_apart())
        reason = ":scope=job cannot see the node's other ranks, since each is staged in a directory of its own; "
                 "record on a local disk, or with --stage never";
    else if ((request.needs() & needs_clock) != 0 && runtime::monitor.settings.options.level < Level::time)
        reason = "with :scope=job, this event needs a job that is recorded with times; run it with --level time";
    if (reason)
        TextBuilder(problem_) << reason;
    return !reason;
}

void EventSet::add_to_job(recording::Store& store) {
    for (Group* group = groups_; group; group = group->next) {
        if (group->whole_job) {
            group->selection.bind(store, Selection::all_threads, 0);
            group->selection.refresh();
        }
    }
    // Processes that have no file of their own add to the totals alone.
    const bool has_only_totals = load(store.header().spilled_processes) != 0;
    for (Counter& counter : counters_.items()) {
        if (!counter.counts_job())
            continue;
        const Selection& selection = counter.group->selection;
        const Formula& formula = counter.formula;
        counter.count += formula.of_totals ? selection.sum(formula.of_totals) : selection.value(*counter.event);
        counter.weight += formula.weight ? selection.sum(formula.weight) : 0;
        counter.job_is_whole &=
            selection.is_complete(counter.request) && (!has_only_totals || outlasts_packing(counter.request));
    }
}

void EventSet::evaluate_job() {
    const auto begin = [&](const recording::JobTotals& removed) {
        removed_files_ = removed.files;
        for (Counter& counter : counters_.items()) {
            if (!counter.counts_job())
                continue;
            const bool is_kept = outlasts_packing(counter.request);
            counter.count = is_kept ? counter.formula.of_totals(removed.totals) : 0;
            counter.weight = is_kept && counter.formula.weight ? counter.formula.weight(removed.totals) : 0;
            counter.job_is_whole =
                (removed.notes & recording::stdio_unhooked) == 0 || (counter.request.needs() & needs_stdio_hooks) == 0;
        }
    };
    const bool is_read = runtime::read_job(begin, [&](recording::Store& store) { add_to_job(store); });

    for (size_t position = 0; position < counters_.size(); ++position) {
        Counter& counter = counters_[position];
        if (!counter.counts_job())
            continue;
        counter.job_is_whole &= is_read;
        counter.count -= counter.base;
        counter.weight -= counter.weight_base;
        // A sum falls only if somebody else has removed a file.
        const bool is_known = counter.job_is_whole && counter.job_was_whole &&
                              static_cast<int64_t>(counter.count) >= 0 &&
                              (removed_files_ == removed_files_at_reset_ || outlasts_packing(counter.request));
        if (!is_known)
            values_[position] = not_measured;
        else if (counter.formula.weight)
            values_[position] = counter.weight == 0 ? 0 : static_cast<long long>(counter.count / counter.weight);
        else
            values_[position] = counter.scale(counter.count);
    }
}

} // namespace iogauge::control
