#include "core/model/event.hpp"

#include <algorithm>
#include <strings.h>

namespace iogauge {
namespace {

// The vocabulary of the tables' formulas.
#define IOGAUGE_FIELD(field) [](const Flow& flow) { return flow.field; }
#define READS(field) t.of_program(reading, IOGAUGE_FIELD(field))
#define WRITES(field) t.of_program(writing, IOGAUGE_FIELD(field))
constexpr uint64_t not_measured = ~uint64_t{0};

uint64_t sum_over_metadata(const Totals& totals, uint64_t Tally::*field) {
    uint64_t sum = 0;
    for (const Tally* tally : totals.metadata())
        sum += tally->*field;
    return sum;
}

constexpr Event events[] = {
#include "generated_events.inc"
};

constexpr MpiFunction functions[] = {
#include "generated_mpi_names.inc"
};

} // namespace

// A switch takes the functions' addresses only when they are asked for. A table of them would need relocating.
Formula Event::formula() const {
    Formula formula{};
    switch (this - events) {
#include "generated_formulas.inc"
    default:
        break;
    }
    return formula;
}

std::span<const MpiFunction> mpi_functions() {
    return functions;
}

uint64_t MpiMeasure::of(uint32_t function, const MpiCalls& counters) const {
    if (function >= std::size(functions) || (scope == of_function && function != which) ||
        (scope == of_kind && functions[function].kind != static_cast<MpiKind>(which)))
        return 0;
    const uint64_t fields[] = {counters.calls, counters.time, counters.bytes[writing], counters.bytes[reading]};
    return fields[field];
}

std::span<const Event> all_events() {
    return events;
}

std::span<const Event> events_of(Family family) {
    const auto in_family = [=](const Event& event) { return event.family == family; };
    const Event* first = std::find_if(std::begin(events), std::end(events), in_family);
    return {first, std::find_if_not(first, std::end(events), in_family)};
}

IoLayer layer_of(Family family) {
    return events_of(family).front().layer;
}

const Event* find_event(std::string_view name) {
    for (const Event& event : events)
        if (std::string_view(event.name).size() == name.size() &&
            strncasecmp(event.name, name.data(), name.size()) == 0)
            return &event;
    return nullptr;
}

const char* unit_name(Unit unit) {
    static constexpr char names[][12] = {"calls", "bytes", "descriptors", "number", "bytes^2",
                                         "us",    "ns",    "ns",          "ns^2"};
    return names[static_cast<size_t>(unit)];
}

} // namespace iogauge
