#include "formats/darshan/gaps.hpp"

#include "formats/darshan/log.hpp"

namespace iogauge::formats::darshan {
namespace {

using analysis::Fate;
using analysis::Job;

bool lacks_calls(const Job& job) {
    const auto has_fate = [&](Fate fate) {
        return std::ranges::count(job.processes, fate, &analysis::ProcessRow::fate) != 0;
    };
    const bool lost_a_program = has_fate(Fate::unmeasured_exec) && (!job.unseen || job.unseen->more_than_the_loaders);
    return !job.errors.empty() || !job.unbegun.empty() || !job.missing_ranks.empty() || job.spilled_processes != 0 ||
           job.uncounted_calls != 0 || job.command_unmeasured || lost_a_program || has_fate(Fate::running) ||
           (job.notes & (recording::could_not_grow | recording::outlived | recording::used_io_uring)) != 0;
}

bool is_dxt(Module module) {
    return module == Module::dxt_posix || module == Module::dxt_mpiio;
}

} // namespace

std::set<Module> partial_modules(const Job& job, const analysis::Trace* trace, const Log* source,
                                 const std::set<Module>& written) {
    const bool lacks_all = !source && lacks_calls(job);
    const bool lacks_files = lacks_all || (job.notes & recording::file_limit_reached) != 0;
    const bool lacks_events =
        trace && (lacks_all || !trace->errors.empty() ||
                  (job.notes & (recording::trace_limit_reached | recording::trace_out_of_room)) != 0);
    std::set<Module> partial;
    for (const Module module : {Module::posix, Module::mpiio, Module::stdio, Module::dxt_posix, Module::dxt_mpiio}) {
        // POSIX's modules carry the flag even when they are empty, so that there is always one that does.
        const bool can_tell = written.contains(module) || module == Module::posix || module == Module::dxt_posix;
        if ((source && source->is_partial(module)) || (can_tell && (is_dxt(module) ? lacks_events : lacks_files)))
            partial.insert(module);
    }
    return partial;
}

analysis::HeatMap heat_as_binned(const Log& log) {
    const std::set ids{id_of("heatmap:POSIX"), id_of("heatmap:STDIO")};
    analysis::HeatMap heat;
    try {
        log.read_heat([&](RecordHead head, Direction, Interval bin, uint64_t) {
            if (ids.contains(head.id))
                heat.column_ns = std::max(heat.column_ns, bin.length());
        });
    } catch (const recording::BadRecording&) {
        return {}; // the job's errors name the damage
    }
    log.read_heat([&](RecordHead head, Direction direction, Interval bin, uint64_t bytes) {
        const uint64_t middle = bin.start + bin.length() / 2;
        if (ids.contains(head.id))
            heat.add(head.rank, {middle, middle}, direction, bytes);
    });
    return heat;
}

} // namespace iogauge::formats::darshan
