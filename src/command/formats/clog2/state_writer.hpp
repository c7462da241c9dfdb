// Turns a trace's states and moments into CLOG2's definitions and events.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/formats/clog2/block_writer.hpp"
#include "command/formats/format.hpp"

#include <set>
#include <unordered_map>

namespace iogauge::formats::clog2 {

class StateWriter {
public:
    StateWriter(const analysis::Trace& trace, BlockWriter& out) : trace_(trace), out_(out) {}

    // All enters, leaves and moments must be passed first to `survey` and then again to `write`.
    void survey(size_t location, const analysis::TraceEvent& event);
    void write_definitions();
    void write(size_t location, Place place, double time, const analysis::TraceEvent& event);
    void add_losses(Losses& losses) const;

    [[nodiscard]] bool has_any() const { return !states_.empty(); }

private:
    struct State {
        enum Carries : uint8_t { nothing, value, collective, io, own_cargo };
        Carries carries = nothing;
        uint32_t depths = 0; // the deepest nesting of this state within itself
        bool is_moment = false;
        std::string name;
        std::string format;
        // Jumpshot pairs an end event with the oldest open state of its type, so each nesting depth is defined as a
        // separate type.
        std::vector<int32_t> start_events;
        std::optional<int32_t> solo_event;
    };

    State& state_of(uint32_t index);
    uint32_t depth_of(size_t location, const analysis::TraceEvent& event);
    std::string fitting_name(std::string name);
    int32_t start_event(uint32_t index, uint32_t depth, double time);
    int32_t solo_event(uint32_t index, double time);
    std::string cargo_of(const State& state, const analysis::TraceEvent& event);

    const analysis::Trace& trace_;
    BlockWriter& out_;
    std::map<uint32_t, State> states_;
    std::unordered_map<uint64_t, uint32_t> open_; // by location and state
    std::map<std::string, std::string> cut_names_;
    std::set<std::string> names_;
    int32_t pairs_ = 0;
    uint64_t cut_formats_ = 0;
    uint64_t cut_paths_ = 0;
    uint64_t dropped_values_ = 0;
    uint64_t too_deep_ = 0;
    uint64_t unfinished_ = 0;
};

} // namespace iogauge::formats::clog2
