#include "command/analysis/trace_stops.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {

void TraceStops::add(const recording::Header& header, const Timebase& timebase) {
    if (header.trace_stop_ticks == 0)
        return;
    Stops& stops = (header.notes & recording::trace_limit_reached) != 0   ? at_limit_
                   : (header.notes & recording::trace_out_of_memory) != 0 ? out_of_memory_
                                                                          : out_of_space_;
    ++stops.processes;
    stops.earliest = std::min(stops.earliest, timebase.moment(header.trace_stop_ticks));
}

std::vector<std::string> TraceStops::notes() const {
    std::vector<std::string> notes;
    const auto note = [&](const Stops& stops, std::string_view cause) {
        if (stops.processes != 0)
            notes.push_back(fmt::format("the trace of {} process{} stopped early, from {:.3f} s on, and only the "
                                        "counters went on: {}",
                                        stops.processes, stops.processes == 1 ? "" : "es",
                                        static_cast<double>(stops.earliest) / ns_per_second, cause));
    };
    note(at_limit_, "it reached its size limit; raise --trace-limit");
    note(out_of_memory_, "it had used its share of memory; record on a local disk with -o, or raise --max-memory or "
                         "the limit on address space");
    note(out_of_space_, "the recording had no room, or its disk was nearly full");
    return notes;
}

} // namespace iogauge::analysis
