#include "library/runtime/history.hpp"

#include "library/runtime/call_sites.hpp"
#include "library/runtime/trace.hpp"

namespace iogauge::runtime {
namespace {

constexpr Ticks never = ~Ticks{0};

void set_heat_due(Thread& thread, Ticks due) {
    thread.history.heat_due = due;
    if (thread.history.due != 0)
        thread.history.due = due;
}

IOGAUGE_COLD void advance_heat(Thread& thread, const IoCall& call) {
    set_heat_due(thread, never); // This keeps signal handlers out, and stays if the map cannot be stored.
    signal_fence();
    recording::Store& store = thread.process->store;
    if (!thread.history.heat && !(thread.history.heat = store.append<Heat>(recording::Kind::heat, thread.index)))
        return;
    const Ticks origin = store.header().start_ticks;
    const Interval time{Interval{origin, call.outcome.time.start}.length(),
                        Interval{origin, call.outcome.time.end}.length()};
    const Direction direction = call.operation == IoOperation::write ? writing : reading;
    const Ticks bin_end = thread.history.heat->advance(thread.totals->kernel_bytes(), direction, call.bytes(), time);
    signal_fence();
    set_heat_due(thread, origin + bin_end);
}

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
    // A library's counters look at every call, since those on MPI-IO files belong to the program's history.
    const bool is_librarys = thread.role != recording::Role::program;
    thread.history.due = thread.keeps_trace || thread.keeps_call_sites || (is_recorded && is_librarys) ? 0 : never;
    const bool keeps_heat = is_recorded && options.level >= Level::time && thread.index != 0;
    set_heat_due(thread, keeps_heat ? process.store.header().start_ticks + Heat::first_width : never);
}

void add_to_history(Thread& caller, const IoCall& call) {
    Thread& thread = caller.charged_thread(call.file);
    if (thread.role != recording::Role::program)
        return;
    if (call.outcome.time.end >= thread.history.heat_due) [[unlikely]]
        advance_heat(thread, call);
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
