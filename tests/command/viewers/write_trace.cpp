// Writes a trace that is described on standard input, and prints the losses. Usage: write_trace otf2|perfetto OUTPUT
// A line is a word and its values; described_test.py makes them. Texts are in hexadecimal, after an x. -1 is "none".
#include "command/formats/otf2/otf2.hpp"
#include "command/formats/perfetto/perfetto.hpp"
#include "support/stored_trace.hpp"

#include <fstream>
#include <iostream>

namespace {

using namespace iogauge;
using namespace iogauge::analysis;

template <class Number = uint32_t>
Number number() {
    int64_t value = 0;
    std::cin >> value;
    return static_cast<Number>(value);
}

std::optional<uint64_t> optional_number() {
    const auto value = number<int64_t>();
    return value < 0 ? std::nullopt : std::optional<uint64_t>(value);
}

std::string text() {
    std::string digits;
    std::cin >> digits;
    std::string bytes;
    for (size_t at = 1; at < digits.size(); at += 2)
        bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
    return bytes;
}

void read_detail(const std::string& word, TraceEvent& event) {
    if (word == "io")
        event.io = {number<IoOperation>(), number<IoLayer>(), number(),      optional_number(),
                    number<uint64_t>(),    number<bool>(),    number<int>(), {number<uint64_t>(), event.time}};
    else if (word == "collective")
        event.collective = {number(), number(), {number<uint64_t>(), number<uint64_t>()}};
    else if (word == "message")
        event.message = {number(),           number(),          number(),          number<int32_t>(),
                         number<uint64_t>(), optional_number(), number<uint64_t>()};
    else if (word == "at")
        event.site = number();
    else if (word == "value")
        event.value = number<int64_t>();
    else if (word == "cargo")
        event.cargo = text();
    else if (word == "unfinished")
        event.unfinished = number<bool>();
    else
        throw std::runtime_error("unknown word " + word);
}

void read_line(const std::string& word, StoredTrace& trace) {
    if (word == "state") {
        trace.states.push_back(
            {text(), number<StateFamily>(), number<MpiKind>(), number<Construct>(), false, text(), text()});
    } else if (word == "process") {
        trace.processes.push_back({number<int>(), number<int>(), text(), text()});
    } else if (word == "location") {
        trace.locations.push_back({number(), number()});
        trace.events.emplace_back();
    } else if (word == "communicator") {
        trace.communicators.push_back({text(), std::vector<uint32_t>(number()), number()});
        for (uint32_t& member : trace.communicators.back().members)
            member = number();
    } else if (word == "file") {
        trace.files.push_back(text());
    } else if (word == "site") {
        trace.sites.push_back({text(), number(), text()});
    } else if (word == "note") {
        trace.notes.push_back(text());
    } else if (word == "event") {
        trace.events.back().push_back({number<TraceEvent::Kind>(), number<uint64_t>(), number()});
        trace.end = std::max(trace.end, trace.events.back().back().time);
    } else {
        read_detail(word, trace.events.back().back());
    }
}

} // namespace

int main(int, char** argv) {
    try {
        StoredTrace trace;
        for (std::string word; std::cin >> word;)
            read_line(word, trace);
        std::ofstream json;
        if (argv[1] == std::string("perfetto"))
            json.open(argv[2]);
        for (const std::string& loss :
             json.is_open() ? formats::write_perfetto(json, trace) : formats::write_otf2(argv[2], trace))
            std::cout << loss << '\n';
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
