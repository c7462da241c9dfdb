#include "command/formats/darshan/gaps.hpp"

namespace iogauge::formats::darshan {
namespace {

using analysis::Fate;
using analysis::Job;

bool lacks_calls(const Job& job) {
    const bool lost_a_program = job.has_process_that(Fate::unmeasured_exec) && (!job.unseen || !job.bypasses.empty());
    return job.lacks_processes() || job.spilled_processes != 0 || job.uncounted_calls != 0 || job.command_unmeasured ||
           lost_a_program || job.has_process_that(Fate::running) ||
           (job.notes & (recording::detail_lost | recording::calls_lost | recording::io_uring_unseen)) != 0;
}

} // namespace

std::set<Module> partial_modules(const Job& job, const analysis::Trace* trace, const std::set<Module>& written) {
    const bool lacks_all = !job.partial_layers && lacks_calls(job);
    const bool lacks_files = lacks_all || (job.notes & recording::file_limit_reached) != 0;
    const bool lacks_events =
        trace && (lacks_all || !trace->errors.empty() || (job.notes & recording::trace_stopped) != 0);
    const analysis::PartialLayers flagged = job.partial_layers.value_or(analysis::PartialLayers{});
    std::set<Module> partial;
    for (const auto& [module, layer, is_trace] : layer_modules) {
        // The POSIX modules are flagged even when they are empty, so that an incomplete log always has at least one
        // flagged module.
        const bool can_tell = written.contains(module) || layer == IoLayer::posix;
        if ((is_trace ? flagged.traces : flagged.counters).contains(layer) ||
            (can_tell && (is_trace ? lacks_events : lacks_files)))
            partial.insert(module);
    }
    if (job.stripes.is_partial)
        partial.insert(Module::lustre);
    return partial;
}

} // namespace iogauge::formats::darshan
