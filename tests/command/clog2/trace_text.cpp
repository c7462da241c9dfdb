// Traces as lines of text, for tests that are not in C++. Texts are in hexadecimal, after an x.
// Usage: trace_text print FILE | trace_text clog2|classic|later FILE <TEXT | trace_text many EVENTS FILE
#include "command/formats/clog2/clog2.hpp"
#include "command/formats/tlog/tlog.hpp"
#include "command/load/input.hpp"
#include "support/stored_trace.hpp"

#include <fstream>
#include <iostream>

namespace {

using namespace iogauge;
using namespace iogauge::analysis;

// Both directions share the lists of fields below.
struct Printer {
    template <class Number>
    void field(const Number& number) {
        std::cout << ' ' << static_cast<int64_t>(number);
    }
    void field(const uint32_t& index) { field(static_cast<int32_t>(index)); }
    void field(const std::string& text) {
        std::cout << " x";
        for (const unsigned char byte : text)
            std::cout << "0123456789abcdef"[byte / 16] << "0123456789abcdef"[byte % 16];
    }
    template <class Value>
    bool has(const std::optional<Value>& value) {
        field(value.has_value());
        return value.has_value();
    }
    void size(const std::vector<uint32_t>& list) { field(list.size()); }
};

struct Parser {
    template <class Number>
    void field(Number& number) {
        int64_t value = 0;
        std::cin >> value;
        number = static_cast<Number>(value);
    }
    void field(std::string& text) {
        std::string digits;
        std::cin >> digits;
        for (size_t at = 1; at < digits.size(); at += 2)
            text += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
    }
    template <class Value>
    bool has(std::optional<Value>& value) {
        bool present = false;
        field(present);
        if (present)
            value.emplace();
        return present;
    }
    void size(std::vector<uint32_t>& list) {
        size_t count = 0;
        field(count);
        list.resize(count);
    }
};

void fields(auto& io, auto&... values) {
    (io.field(values), ...);
}

void visit(auto& io, TraceProcess& process) {
    fields(io, process.rank, process.host, process.clock_shift);
}
void visit(auto& io, Location& location) {
    fields(io, location.process, location.thread);
}
void visit(auto& io, StateType& state) {
    fields(io, state.name, state.family, state.kind, state.construct, state.is_moment, state.colour,
           state.cargo_format);
}
void visit(auto& io, Communicator& communicator) {
    fields(io, communicator.first_group);
    io.size(communicator.members);
    for (uint32_t& member : communicator.members)
        fields(io, member);
}
void visit(auto& io, std::string& text) {
    fields(io, text);
}
void visit(auto& io, SourceLine& site) {
    fields(io, site.file, site.line);
}
// NOLINTBEGIN(bugprone-unchecked-optional-access): `has` checks
void visit(auto& io, TraceEvent& event) {
    Message& message = event.message;
    fields(io, event.kind, event.time, event.state, event.site, event.unfinished, event.cargo, message.communicator,
           message.own_member, message.peer_member, message.tag, message.bytes);
    if (io.has(message.arrow))
        fields(io, *message.arrow);
    if (io.has(event.value))
        fields(io, *event.value);
    if (io.has(event.collective))
        fields(io, event.collective->communicator, event.collective->root, event.collective->bytes[reading],
               event.collective->bytes[writing]);
    if (io.has(event.io))
        fields(io, event.io->operation, event.io->file, event.io->bytes, event.io->failed, event.io->error);
    if (event.io && io.has(event.io->offset))
        fields(io, *event.io->offset);
}
// NOLINTEND(bugprone-unchecked-optional-access)

void for_each_list(Trace& trace, auto action) {
    action("process", trace.processes);
    action("location", trace.locations);
    action("state", trace.states);
    action("communicator", trace.communicators);
    action("file", trace.files);
    action("site", trace.sites);
    action("note", trace.notes);
}

void print(Trace& trace) {
    Printer printer;
    std::cout << "end " << trace.end;
    for_each_list(trace, [&](const char* name, auto& list) {
        for (auto& item : list) {
            std::cout << '\n' << name;
            visit(printer, item);
        }
    });
    for (size_t location = 0; location < trace.locations.size(); ++location) {
        for (const auto events = trace.events_of(location); const TraceEvent* event = events->next();) {
            std::cout << "\nevent " << location;
            TraceEvent copy = *event;
            visit(printer, copy);
        }
    }
    std::cout << '\n';
}

void parse(StoredTrace& trace) {
    Parser parser;
    for (std::string word; std::cin >> word;) {
        for_each_list(trace, [&](const char* name, auto& list) {
            if (word == name)
                visit(parser, list.emplace_back());
        });
        trace.events.resize(trace.locations.size());
        if (size_t location = 0; word == "event" && std::cin >> location)
            visit(parser, trace.events.at(location).emplace_back());
    }
}

// Ranks in a ring, each of which sends to the next and receives from the one before, inside a state.
class Ring : public Trace {
public:
    static constexpr uint32_t ranks = 100;

    explicit Ring(uint64_t events) : events_each_(events / ranks) {
        states = {{"MPI_Sendrecv"}};
        communicators.emplace_back();
        for (uint32_t rank = 0; rank < ranks; ++rank) {
            processes.push_back({static_cast<int>(rank)});
            locations.push_back({rank});
            communicators[0].members.push_back(rank);
        }
    }

    [[nodiscard]] std::unique_ptr<EventStream> events_of(size_t location) const override {
        return std::make_unique<Events>(location, events_each_);
    }

private:
    struct Events : EventStream {
        Events(uint32_t rank, uint64_t count) : rank(rank), count(count) {}

        const TraceEvent* next() override {
            using enum TraceEvent::Kind;
            const auto kind = std::array{enter, send, receive, leave}[step % 4];
            const uint32_t peer = (rank + (kind == send ? 1 : ranks - 1)) % ranks;
            event = {.kind = kind, .time = step * 1000, .state = 0};
            event.message = {
                0, rank, peer, static_cast<int32_t>(step / 4), 8, step / 4 * ranks + (kind == send ? rank : peer)};
            return step++ < count ? &event : nullptr;
        }

        uint32_t rank;
        uint64_t count;
        uint64_t step = 0;
        TraceEvent event;
    };

    uint64_t events_each_;
};

void write(const std::string& format, const char* file, const Trace& trace) {
    std::ofstream out(file, std::ios::binary);
    using enum formats::TlogLayout;
    for (const std::string& loss : format == "clog2"
                                       ? formats::write_clog2(out, trace)
                                       : formats::write_tlog(out, trace, format == "later" ? later : classic))
        std::cout << loss << '\n';
}

} // namespace

int main(int, char** arguments) try {
    const std::string action = arguments[1];
    if (action == "print") {
        print(*formats::open_trace(arguments[2], {}));
    } else if (action == "many") {
        write("clog2", arguments[3], Ring(std::stoull(arguments[2])));
    } else {
        StoredTrace trace;
        parse(trace);
        write(action, arguments[2], trace);
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
