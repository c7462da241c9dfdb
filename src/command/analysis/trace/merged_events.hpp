#pragma once

#include "command/analysis/trace/trace.hpp"

#include <queue>

namespace iogauge::analysis {

// Calls `visit(location, event)` for all events in the order of their times.
template <class Visit>
void for_each_event_by_time(const Trace& trace, Visit visit) {
    using Due = std::pair<uint64_t, size_t>; // a time and a location
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due;
    std::vector<std::unique_ptr<EventStream>> streams;
    std::vector<const TraceEvent*> heads;
    for (size_t location = 0; location < trace.locations.size(); ++location) {
        heads.push_back(streams.emplace_back(trace.events_of(location))->next());
        if (heads.back())
            due.emplace(heads.back()->time, location);
    }
    while (!due.empty()) {
        const size_t location = due.top().second;
        due.pop();
        const TraceEvent*& head = heads[location];
        do
            visit(location, *head);
        while ((head = streams[location]->next()) && (due.empty() || head->time <= due.top().first));
        if (head)
            due.emplace(head->time, location);
        else
            streams[location].reset();
    }
}

} // namespace iogauge::analysis
