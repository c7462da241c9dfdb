#include "library/runtime/history.hpp"

#include "library/runtime/call_sites.hpp"
#include "library/runtime/trace.hpp"

namespace iogauge::runtime {
namespace {

IOGAUGE_INLINE void trace_call(Thread& thread, const IoCall& call, uint32_t site) {
    const Outcome& outcome = call.outcome;
    // A stream's seek may not reach the kernel, and is then not timed.
    const Ticks start = outcome.time.start != 0 ? outcome.time.start : now();
    append_event(thread, {.operation = call.operation,
                          .through_stream = call.layer == IoLayer::stdio,
                          .failed = outcome.failed(),
                          .file = call.file ? call.file->number : recording::IoEvent::no_file,
                          .size = static_cast<uint32_t>(outcome.failed() ? outcome.error : call.bytes()),
                          .offset = static_cast<uint64_t>(call.offset),
                          .time = {start, outcome.time.end},
                          .site = site});
}

} // namespace

void begin_history(Thread& thread) {
    const Process& process = *thread.process;
    const Options& options = process.options;
    const bool is_recorded = process.store.path()[0] != '\0' && !process.store.is_spilling();
    thread.keeps_trace = is_recorded && options.keeps_trace();
    thread.keeps_call_sites = is_recorded && options.keeps_call_sites();
    thread.keeps_history = thread.keeps_trace || thread.keeps_call_sites;
    thread.devices.begin(thread, is_recorded && thread.role == recording::Role::program && thread.index != 0);
}

void add_to_history(Thread& caller, const IoCall& call) {
    Thread& thread = caller.charged_thread(call.file);
    if (thread.role != recording::Role::program)
        return;
    // The MPI call that it is part of has the site and the time.
    const bool is_inside_mpi = &thread != &caller;
    const uint32_t site =
        thread.keeps_call_sites && !is_inside_mpi
            ? charge_call_site(thread, {StateFamily::io, static_cast<uint32_t>(call.operation), call.file, call.bytes(),
                                        call.outcome.time.length(), call.outcome.failed()})
            : 0;
    if (thread.keeps_trace && (!is_inside_mpi || thread.process->options.level >= Level::log_detailed))
        trace_call(thread, call, site);
}

} // namespace iogauge::runtime
