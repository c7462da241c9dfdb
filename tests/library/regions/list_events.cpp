// Prints a recording's trace without its I/O, one event a line: location, time, what, and details, between tabs.
#include "command/analysis/trace/recorded_trace.hpp"

#include <cinttypes>
#include <cstdio>

using namespace iogauge;
using analysis::TraceEvent;

int main(int, char** arguments) try {
    const auto trace = analysis::open_recorded_trace(arguments[1], {});
    constexpr std::array kinds{"enter", "leave", "moment", "send", "receive"};
    for (size_t location = 0; trace && location < trace->locations.size(); ++location)
        for (const auto events = trace->events_of(location); const TraceEvent* event = events->next();) {
            const bool is_message = event->kind >= TraceEvent::Kind::send;
            if (!is_message && trace->states[event->state].family == StateFamily::io)
                continue;
            std::printf("%zu\t%" PRIu64 "\t%s", location, event->time, kinds.at(static_cast<size_t>(event->kind)));
            if (is_message)
                std::printf("\t%" PRIu64 " bytes with tag %d", event->message.bytes, event->message.tag);
            else
                std::printf("\t%s", trace->states[event->state].name.c_str());
            if (event->value)
                std::printf(" = %" PRId64, *event->value);
            std::puts(event->unfinished ? " (unfinished)" : "");
        }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
