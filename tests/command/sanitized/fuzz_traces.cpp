// libFuzzer's entry: an input is a CLOG2 or tlog file, which is read, summed up, written, and read again.
#include "command/formats/clog2/clog2.hpp"
#include "command/formats/tlog/tlog.hpp"
#include "command/load/input.hpp"

#include <fstream>

namespace {

using namespace iogauge;
using Kind = analysis::TraceEvent::Kind;

void require(bool promise) {
    if (!promise)
        std::abort();
}

// What trace.hpp promises. Returns how many states there are.
size_t check(const analysis::Trace& trace) {
    size_t states = 0;
    std::map<uint64_t, std::map<Kind, uint64_t>> arrows;
    for (size_t location = 0; location < trace.locations.size(); ++location) {
        uint64_t now = 0;
        std::vector<uint32_t> open;
        for (const auto events = trace.events_of(location); const analysis::TraceEvent* event = events->next();) {
            require(event->time >= now && event->time <= trace.end);
            now = event->time;
            if (event->kind == Kind::enter) {
                open.push_back(event->state);
            } else if (event->kind == Kind::leave) {
                require(!open.empty() && open.back() == event->state && event->state < trace.states.size());
                open.pop_back();
                ++states;
            } else if (const analysis::Message& message = event->message; event->kind != Kind::moment) {
                const size_t members = trace.communicators.at(message.communicator).members.size();
                require(message.own_member < members && message.peer_member < members);
                require(!message.arrow || arrows[*message.arrow].emplace(event->kind, now).second);
            }
        }
        require(open.empty());
    }
    for (auto& [arrow, ends] : arrows)
        require(ends.size() == 2 && ends[Kind::send] <= ends[Kind::receive]);
    return states;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    if (!formats::is_clog2({input}) && !formats::is_tlog({input}))
        return 0;
    const size_t choice = std::hash<std::string_view>()(input);
    std::ofstream("fuzzed", std::ios::binary) << input;
    std::unique_ptr<analysis::Trace> trace;
    try {
        trace = formats::open_trace("fuzzed", {});
    } catch (const recording::BadRecording&) {
        return 0; // the one way to refuse an input; any other exception is a finding
    }
    const size_t states = check(*trace);
    if (choice % 4 == 0) {
        formats::load_job("fuzzed", {.per_rank = choice % 8 == 0, .sites = true, .heat = true, .waits = true});
        return 0;
    }
    std::ofstream out("written", std::ios::binary);
    if (choice % 4 == 1)
        formats::write_clog2(out, *trace);
    else
        formats::write_tlog(out, *trace, choice % 4 == 2 ? formats::TlogLayout::classic : formats::TlogLayout::later);
    out.close();
    // Times of either sign can span more than a file may, and tlog drops threads past its limit.
    constexpr uint64_t longest = 3'000'000'000'000'000'000;
    if (trace->end < longest)
        require(check(*formats::open_trace("written", {})) == states || trace->locations.size() > 64);
    return 0;
}
