// Every slice is written as a `B` (begin) and an `E` (end) event, which Perfetto nests by their order alone. For `X`
// (complete) and `i` (instant) events it infers the nesting from the times, and gets it wrong when times are equal.
#include "command/formats/perfetto/perfetto.hpp"

#include "command/formats/note_count.hpp"
#include "command/formats/perfetto/causal_order.hpp"
#include "command/formats/perfetto/rates.hpp"
#include "command/formats/viewer_text.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iomanip>
#include <sstream>

namespace iogauge::formats {
namespace {

using analysis::no_index;
using analysis::Trace;
using analysis::TraceEvent;
using Kind = TraceEvent::Kind;

// Perfetto holds 255 levels, and a message takes one.
constexpr size_t deepest_state = 250;

// Printable text has no control characters, so only quotes and backslashes need care.
std::string quote(const std::string& printable_text) {
    std::ostringstream text;
    text << std::quoted(printable_text);
    return text.str();
}

std::string label(std::string_view name, std::string_view category) {
    return fmt::format(R"("name":{},"cat":"{}")", quote(printable(name)), category);
}

class Writer {
public:
    Writer(std::ostream& out, const Trace& trace)
        : out_(out), trace_(trace), rates_(trace), pids_(trace.processes.size()), depths_(trace.locations.size()) {
        constexpr std::string_view categories[] = {"io", "mpi", "region", "openmp"};
        for (const analysis::StateType& state : trace.states)
            labels_.push_back(label(state.name, categories[static_cast<size_t>(state.family)]));
        for (const std::string& file : trace.files)
            files_.push_back(quote(printable(file)));
        for (const analysis::Communicator& communicator : trace.communicators)
            communicators_.push_back(quote(printable(communicator.name)));
        for (const auto& [file, line, function] : trace.sites)
            sites_.push_back({quote(printable(line == 0 ? file : fmt::format("{}:{}", file, line))),
                              function.empty() ? "" : quote(printable(function))});
    }

    Losses write() {
        put(R"({{"displayTimeUnit":"ns","otherData":{{"command":{},"start_unix_ns":"{}"}},"traceEvents":[)",
            quote(printable(fmt::to_string(fmt::join(trace_.command, " ")))), trace_.start_realtime_ns);
        name_locations();
        perfetto::CausalOrder order(trace_);
        while (const auto step = out_ ? order.next() : std::nullopt)
            write_event(*step);
        rates_.for_each_change([&](uint32_t process, std::string_view track, uint64_t time, double rate) {
            begin_event('C', {pids_[process], pids_[process]}, time);
            put(R"(,"name":"{}","args":{{"bytes/s":{}}}}})", track, rate);
        });
        Losses lost = losses();
        write_notes(lost);
        put("\n]}}\n");
        flush();
        return lost;
    }

private:
    // Real pids are not used because they can repeat across hosts. Threads are numbered from 1, and a process has its
    // first thread's number.
    struct Ids {
        size_t pid;
        size_t tid;
    };
    struct Site {
        std::string place;
        std::string function;
    };

    template <class... Values>
    void put(fmt::format_string<const Values&...> format, const Values&... values) {
        fmt::format_to(fmt::appender(text_), format, values...);
    }

    void append(std::string_view text) { text_.append(text); }

    void flush() {
        out_.write(text_.data(), static_cast<std::streamsize>(text_.size()));
        text_.clear();
    }

    void begin_event(char phase, Ids ids, uint64_t time) {
        if (text_.size() > 1 << 16)
            flush();
        append(std::exchange(has_events_, true) ? ",\n" : "\n");
        fmt::format_to(fmt::appender(text_), FMT_COMPILE(R"({{"ph":"{}","pid":{},"tid":{},"ts":{}.{:03})"), phase,
                       ids.pid, ids.tid, time / 1000, time % 1000);
        has_arguments_ = false;
    }

    // Text must be quoted already.
    template <class Value>
    void argument(std::string_view name, const Value& value) {
        append(std::exchange(has_arguments_, true) ? "," : R"(,"args":{)");
        fmt::format_to(fmt::appender(text_), FMT_COMPILE(R"("{}":{})"), name, value);
    }

    void end_event() { append(has_arguments_ ? "}}" : "}"); }

    void open_slice(Ids ids, uint64_t time, std::string_view label) {
        begin_event('B', ids, time);
        append(",");
        append(label);
    }

    void close_slice(Ids ids, uint64_t time) {
        begin_event('E', ids, time);
        end_event();
    }

    void name(std::string_view what, Ids ids, const std::string& text) {
        begin_event('M', ids, 0);
        put(R"(,"name":"{}_name","args":{{"name":{}}}}})", what, quote(text));
    }

    [[nodiscard]] Ids ids_of(size_t location) const {
        return {pids_[trace_.locations[location].process], location + 1};
    }

    void name_locations() {
        for (size_t location = 0; location < trace_.locations.size(); ++location) {
            const uint32_t process = trace_.locations[location].process;
            if (pids_[process] == 0) {
                pids_[process] = location + 1;
                name("process", ids_of(location), process_name(trace_.processes[process]));
            }
            name("thread", ids_of(location), thread_name(trace_.locations[location]));
        }
    }

    void write_event(const perfetto::CausalOrder::Step& step) {
        const TraceEvent& event = step.event;
        const Ids ids = ids_of(step.location);
        size_t& depth = depths_[step.location];
        if (event.io)
            rates_.add(trace_.locations[step.location].process, *event.io);
        if (event.kind == Kind::send || event.kind == Kind::receive)
            return write_message(ids, event, step.ends_arrow);
        if (event.kind == Kind::enter && ++depth > deepest_state) {
            ++too_deep_;
            return;
        }
        if (event.kind == Kind::leave && depth-- > deepest_state)
            return;
        if (event.kind == Kind::leave)
            begin_event('E', ids, event.time);
        else
            open_slice(ids, event.time, labels_[event.state]);
        write_details(event);
        end_event();
        if (event.kind == Kind::moment)
            close_slice(ids, event.time);
    }

    void write_details(const TraceEvent& event) {
        if (event.io)
            write_io(*event.io);
        if (const auto& collective = event.collective) {
            write_member("root", collective->communicator, collective->root);
        }
        if (event.collective || event.other_bytes != ByDirection<uint64_t>{}) {
            const auto bytes = event.collective.value_or(analysis::CollectiveDetail{}).bytes;
            argument("bytes_sent", bytes[writing] + event.other_bytes[writing]);
            argument("bytes_received", bytes[reading] + event.other_bytes[reading]);
        }
        if (event.site < sites_.size()) {
            argument("site", sites_[event.site].place);
            if (!sites_[event.site].function.empty())
                argument("function", sites_[event.site].function);
        }
        // Perfetto joins the arguments of a slice's two ends, so their names must differ.
        const bool starts = event.kind == Kind::enter;
        if (event.value)
            argument(starts ? "start_value" : "value", *event.value);
        if (!event.cargo.empty())
            argument(starts ? "start_cargo" : "cargo",
                     quote(cargo_text(trace_.states[event.state].cargo_format, event.cargo)));
        if (event.unfinished)
            argument("unfinished", true);
    }

    void write_io(const analysis::IoDetail& call) {
        if (call.file < files_.size())
            argument("file", files_[call.file]);
        if (call.layer != IoLayer::posix)
            argument("layer", call.layer == IoLayer::stdio ? R"("stdio")" : R"("MPI-IO")");
        if (call.offset)
            argument("offset", *call.offset);
        if (call.failed)
            argument("error", quote(error_text(call)));
        else if (is_transfer(call.operation))
            argument("bytes", call.bytes);
    }

    // Names the communicator, and the member by its rank in the job.
    void write_member(std::string_view role, uint32_t communicator, uint32_t member) {
        if (communicator >= communicators_.size())
            return;
        argument("communicator", communicators_[communicator]);
        const std::vector<uint32_t>& members = trace_.communicators[communicator].members;
        if (member < members.size() && members[member] != no_index)
            argument(role, trace_.processes[members[member]].rank);
    }

    // Perfetto attaches arrows to slices, so each send and receive gets a slice of zero length. This puts the arrow's
    // end at the exact time, even outside any state.
    void write_message(Ids ids, const TraceEvent& event, bool ends_arrow) {
        const analysis::Message& message = event.message;
        const bool sends = event.kind == Kind::send;
        open_slice(ids, event.time, sends ? R"("name":"send","cat":"message")" : R"("name":"receive","cat":"message")");
        write_member(sends ? "to" : "from", message.communicator, message.peer_member);
        argument("tag", message.tag);
        argument("bytes", message.bytes);
        end_event();
        if (message.arrow && (sends || ends_arrow)) {
            begin_event(sends ? 's' : 'f', ids, event.time);
            put(R"(,"name":"message","cat":"message","id":"{:x}"{}}})", *message.arrow, sends ? "" : R"(,"bp":"e")");
        } else if (message.arrow) {
            ++lost_arrows_;
        }
        close_slice(ids, event.time);
    }

    [[nodiscard]] Losses losses() const {
        Losses lost;
        note_count(lost, too_deep_,
                   fmt::format("Perfetto cannot nest states more than {} deep; left out", deepest_state));
        note_count(lost, lost_arrows_, "Perfetto cannot draw an arrow whose receive comes before its send; left out");
        if (std::any_of(trace_.states.begin(), trace_.states.end(), [](auto& state) { return !state.colour.empty(); }))
            lost.emplace_back("Perfetto chooses its own colours; those of the states are left out");
        return lost;
    }

    // Each note is written as a slice that spans the whole trace, so that nobody overlooks it.
    void write_notes(const Losses& lost) {
        const size_t pid = trace_.locations.size() + 1;
        size_t tid = pid;
        for (const std::vector<std::string>* notes : {&trace_.notes, &trace_.errors, &lost}) {
            for (const std::string& note : *notes) {
                const Ids ids{pid, tid++};
                if (ids.tid == pid)
                    name("process", ids, "iogauge: notes on this trace");
                name("thread", ids, "note");
                open_slice(ids, 0, label(note, "note"));
                end_event();
                close_slice(ids, trace_.end);
            }
        }
    }

    std::ostream& out_;
    const Trace& trace_;
    perfetto::Rates rates_;
    std::vector<size_t> pids_;   // by process
    std::vector<size_t> depths_; // by location
    std::vector<std::string> labels_;
    std::vector<std::string> files_;
    std::vector<std::string> communicators_;
    std::vector<Site> sites_;
    fmt::memory_buffer text_;
    bool has_events_ = false;
    bool has_arguments_ = false;
    uint64_t too_deep_ = 0;
    uint64_t lost_arrows_ = 0;
};

} // namespace

Losses write_perfetto(std::ostream& out, const Trace& trace) {
    return Writer(out, trace).write();
}

} // namespace iogauge::formats
