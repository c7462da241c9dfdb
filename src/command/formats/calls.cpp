#include "command/formats/calls.hpp"

#include "command/formats/viewer_text.hpp"

namespace iogauge::formats {
namespace {

using analysis::Trace;
using analysis::TraceEvent;
using report::applicable_if;
using report::Cell;
using report::Seconds;
using report::Type;

struct Call {
    const analysis::Location& location;
    const TraceEvent& last; // the leave, or the moment
    Interval time;
    uint64_t depth;
    ByDirection<uint64_t> message_bytes;
};

void list_calls(const Trace& trace, size_t location, const report::Sink<Call>& take) {
    struct Open {
        uint64_t start;
        ByDirection<uint64_t> message_bytes{};
    };
    std::vector<Open> open;
    const auto events = trace.events_of(location);
    while (const TraceEvent* event = events->next()) {
        using enum TraceEvent::Kind;
        if (event->kind == enter) {
            open.push_back({event->time});
        } else if (event->kind == moment) {
            take({trace.locations[location], *event, {event->time, event->time}, open.size(), {}});
        } else if (event->kind == leave) {
            Open ended = open.back();
            open.pop_back();
            for (const Direction direction : directions)
                ended.message_bytes[direction] +=
                    event->other_bytes[direction] + (event->collective ? event->collective->bytes[direction] : 0);
            // A state may have been shortened so that it nests, but an I/O call keeps its true times beside.
            const Interval time = event->io ? event->io->time : Interval{ended.start, event->time};
            take({trace.locations[location], *event, time, open.size(), ended.message_bytes});
        } else if (!open.empty()) {
            open.back().message_bytes[event->kind == send ? writing : reading] += event->message.bytes;
        }
    }
}

const char* family_name(StateFamily family) {
    switch (family) {
    case StateFamily::io:
        return "io";
    case StateFamily::mpi:
        return "mpi";
    case StateFamily::region:
        return "region";
    case StateFamily::openmp:
        return "openmp";
    case StateFamily::dataset: // Only call sites have it.
        break;
    }
    return "";
}

const char* layer_name(IoLayer layer) {
    switch (layer) {
    case IoLayer::posix:
        return "posix";
    case IoLayer::stdio:
        return "stdio";
    case IoLayer::mpiio:
        return "mpiio";
    case IoLayer::dataset: // A trace has these calls as timer states.
    case IoLayer::mapping:
        break;
    }
    return "";
}

} // namespace

report::Table calls_table(const Trace& trace) {
    report::TableOf<Call> table("calls", "A row for each call, state and event of a trace");
    const auto process = [&trace](const Call& call) -> auto& {
        return trace.processes[call.location.process];
    };
    const auto state = [&trace](const Call& call) -> auto& {
        return trace.states[call.last.state];
    };
    const auto add_io = [&](const char* name, Type type, const char* description, auto get) {
        table.add(name, type, description,
                  [get](const Call& call) { return call.last.io ? Cell(get(*call.last.io)) : Cell(); });
    };
    const auto add_site = [&](const char* name, Type type, const char* description, auto get) {
        table.add(name, type, description, [&trace, get](const Call& call) {
            return call.last.site < trace.sites.size() ? Cell(get(trace.sites[call.last.site])) : Cell();
        });
    };
    const auto message_bytes = [](Direction direction) {
        // A trace cannot tell a call that moved nothing from one whose bytes were not seen.
        return [direction](const Call& call) {
            return applicable_if(call.message_bytes[direction] != 0, call.message_bytes[direction]);
        };
    };
    using Io = const analysis::IoDetail&;
    using Site = const analysis::SourceLine&;

    table.add("rank", Type::id, "The process's rank",
              [process](const Call& call) { return int64_t{process(call).rank}; });
    table.add("pid", Type::id, "Its id", [process](const Call& call) {
        return report::known_if(process(call).pid != 0, int64_t{process(call).pid});
    });
    table.add("thread", Type::id, "The thread's line in the timeline, from 0",
              [](const Call& call) { return int64_t{call.location.thread}; });
    table.add("family", Type::text, "io, mpi, region or openmp",
              [state](const Call& call) { return family_name(state(call).family); });
    table.add("name", Type::text, "The operation, function, state or event",
              [state](const Call& call) { return state(call).name; });
    table.add("start", Type::seconds, "Since the trace began",
              [](const Call& call) { return Seconds{call.time.start}; });
    table.add("seconds", Type::seconds, "How long it took; empty for an event", [](const Call& call) {
        return applicable_if(call.last.kind != TraceEvent::Kind::moment, Seconds{call.time.length()});
    });
    table.add("depth", Type::count, "How many states lie around it", &Call::depth);
    add_io("path", Type::text, "The file",
           [&trace](Io io) { return io.file < trace.files.size() ? Cell(trace.files[io.file]) : Cell(); });
    add_io("layer", Type::text, "The interface through which it was reached",
           [](Io io) { return layer_name(io.layer); });
    add_io("offset", Type::bytes, "Where in the file", [](Io io) { return io.offset; });
    add_io("bytes", Type::bytes, "Bytes read or written",
           [](Io io) { return applicable_if(is_transfer(io.operation) && !io.failed, io.bytes); });
    add_io("error", Type::text, "Why it failed", [](Io io) { return io.failed ? Cell(error_text(io)) : Cell(); });
    table.add("bytes_sent", Type::bytes, "Bytes of its own messages", message_bytes(writing));
    table.add("bytes_received", Type::bytes, "The same, received", message_bytes(reading));
    table.add("value", Type::id, "An event's number", [](const Call& call) { return Cell(call.last.value); });
    add_site("source_file", Type::text, "Where it was called from", [](Site site) { return site.file; });
    add_site("source_line", Type::id, "The line there",
             [](Site site) { return report::known_if(site.line != 0, int64_t{site.line}); });
    add_site("function", Type::text, "The function there", [](Site site) { return site.function; });
    table.add("unfinished", Type::count, "1 if its end was never recorded",
              [](const Call& call) { return static_cast<uint64_t>(call.last.unfinished); });
    return table.from([&trace](const report::Sink<Call>& take) {
        for (size_t location = 0; location < trace.locations.size(); ++location)
            list_calls(trace, location, take);
    });
}

} // namespace iogauge::formats
