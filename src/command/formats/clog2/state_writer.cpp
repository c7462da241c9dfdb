#include "command/formats/clog2/state_writer.hpp"

#include "command/formats/clog2/cargo.hpp"
#include "command/formats/clog2/mpe_ids.hpp"
#include "command/formats/note_count.hpp"

namespace iogauge::formats::clog2 {
namespace {

using analysis::TraceEvent;
using Kind = TraceEvent::Kind;

constexpr uint32_t most_depths = 256;
constexpr size_t longest_path = cargo_size - 8 - 8 - 2;

// Returns at most the first `size` bytes of a longer text, without splitting a UTF-8 character.
std::string start_of(const std::string& text, size_t size) {
    constexpr size_t longest_tail = 3;
    for (size_t dropped = 0; dropped < longest_tail && (text[size] & 0xc0) == 0x80; ++dropped)
        --size;
    return text.substr(0, size);
}

// Jumpshot ignores what follows a colon, and fails on an empty name.
std::string_view usable_colour(const analysis::StateType& type) {
    const std::string_view name = std::string_view(type.colour).substr(0, type.colour.find(':'));
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == ' '; };
    const bool usable = !name.empty() && name.size() <= Colour::longest && name[0] != ' ' &&
                        std::all_of(name.begin(), name.end(), is_plain);
    return usable ? type.colour : colour_of(type.name);
}

} // namespace

// Shortens a name to CLOG2's limit, and adds a suffix such as ~2 if needed to keep different names distinct.
std::string StateWriter::fitting_name(std::string name) {
    std::replace(name.begin(), name.end(), '\0', ' ');
    if (name.empty())
        return "(no name)";
    if (name.size() <= Name::longest)
        return name;
    if (names_.empty())
        for (const analysis::StateType& type : trace_.states)
            names_.insert(type.name);
    const auto [known, is_new] = cut_names_.try_emplace(name, start_of(name, Name::longest));
    for (size_t number = cut_names_.size(); is_new && !names_.insert(known->second).second; ++number) {
        const std::string mark = "~" + std::to_string(number);
        known->second = start_of(name, Name::longest - mark.size()) + mark;
    }
    return known->second;
}

StateWriter::State& StateWriter::state_of(uint32_t index) {
    const auto [known, is_new] = states_.try_emplace(index);
    State& state = known->second;
    if (is_new) {
        const analysis::StateType& type = trace_.states.at(index);
        state.name = fitting_name(type.name);
        state.format = valid_part(Format(type.cargo_format).view());
        state.carries = type.cargo_format.empty() ? State::nothing : State::own_cargo;
        cut_formats_ += state.format != type.cargo_format;
    }
    return state;
}

uint32_t StateWriter::depth_of(size_t location, const TraceEvent& event) {
    const auto open = open_.try_emplace(uint64_t{location} << 32 | event.state).first;
    return event.kind == Kind::enter ? open->second++ : --open->second;
}

void StateWriter::survey(size_t location, const TraceEvent& event) {
    State& state = state_of(event.state);
    const State::Carries carries = event.io           ? State::io
                                   : event.collective ? State::collective
                                   : event.value      ? State::value
                                                      : State::nothing;
    state.carries = std::max(state.carries, carries);
    if (event.kind == Kind::moment)
        state.is_moment = true;
    else
        state.depths = std::clamp(depth_of(location, event) + 1, state.depths, most_depths);
}

void StateWriter::write_definitions() {
    for (auto& [index, state] : states_) {
        constexpr std::string_view formats[] = {"", value_format, collective_format, io_format};
        if (state.carries != State::own_cargo)
            state.format = formats[state.carries];
        if (state.depths != 0)
            start_event(index, state.depths - 1, 0);
        if (state.is_moment)
            solo_event(index, 0);
    }
}

// Returns the start event of a state at this depth, and writes its definition if it is new. That can happen after the
// survey too, because a running job may have added events.
int32_t StateWriter::start_event(uint32_t index, uint32_t depth, double time) {
    constexpr int32_t pairs_below_solo_events = (first_user_solo_event - first_user_event) / 2;
    constexpr int32_t beyond_solo_events = 1 << 30;
    State& state = state_of(index);
    for (; state.start_events.size() <= depth; ++pairs_) {
        const int32_t start = (pairs_ < pairs_below_solo_events ? first_user_event : beyond_solo_events) + 2 * pairs_;
        out_.add(Record::of(time, {},
                            StateDefinition{first_user_state + pairs_,
                                            start,
                                            start + 1,
                                            0,
                                            usable_colour(trace_.states[index]),
                                            {state.name},
                                            {state.format}}));
        out_.preamble.user_states = std::min(pairs_ + 1, pairs_below_solo_events);
        state.start_events.push_back(start);
    }
    return state.start_events[depth];
}

int32_t StateWriter::solo_event(uint32_t index, double time) {
    State& state = state_of(index);
    if (state.solo_event)
        return *state.solo_event;
    const int32_t event = first_user_solo_event + out_.preamble.user_solo_events++;
    out_.add(Record::of(time, {},
                        EventDefinition{event, 0, usable_colour(trace_.states[index]), {state.name}, {state.format}}));
    state.solo_event = event;
    return event;
}

std::string StateWriter::cargo_of(const State& state, const TraceEvent& event) {
    std::string cargo;
    if (state.carries == State::io && event.io) {
        const analysis::IoDetail& io = *event.io;
        const std::string_view path = io.file < trace_.files.size() ? trace_.files[io.file] : std::string_view();
        const bool cut = path.size() > longest_path;
        pack(cargo, io.failed ? -int64_t{std::max(io.error, 1)} : io.bytes, 8);
        pack(cargo, io.offset.value_or(-1), 8);
        pack(cargo, std::min(path.size(), longest_path), 2);
        cargo.append(cut ? "*" : "").append(cut ? path.substr(path.size() - longest_path + 1) : path);
        cut_paths_ += cut;
    } else if (state.carries == State::collective && event.collective) {
        pack(cargo, event.collective->bytes[writing], 8);
        pack(cargo, event.collective->bytes[reading], 8);
    } else if (state.carries == State::value && event.value) {
        pack(cargo, *event.value, 8);
    } else if (!event.cargo.empty()) {
        const bool fits = packed_size(state.format, event.cargo) <= cargo_size;
        if (fits)
            cargo = event.cargo.substr(0, cargo_size);
        dropped_values_ += !fits;
    }
    // A value does not count as dropped if the state has `value_format`, because the cargo then already holds the
    // value.
    dropped_values_ += event.value && state.carries != State::value && state.format != value_format;
    return cargo;
}

void StateWriter::write(size_t location, Place place, double time, const TraceEvent& event) {
    int32_t number = 0;
    if (event.kind == Kind::moment) {
        number = solo_event(event.state, time);
    } else {
        const uint32_t depth = depth_of(location, event);
        number = start_event(event.state, std::min(depth, most_depths - 1), time) + (event.kind == Kind::leave);
        too_deep_ += event.kind == Kind::enter && depth >= most_depths;
        unfinished_ += event.unfinished;
    }
    const std::string cargo = cargo_of(state_of(event.state), event);
    if (cargo.empty())
        return out_.add(Record::of(time, place, BareEvent{number}));
    CargoEvent loaded{number};
    cargo.copy(loaded.cargo.data(), cargo_size);
    out_.add(Record::of(time, place, loaded));
}

void StateWriter::add_losses(Losses& losses) const {
    note_count(losses, cut_names_.size(), "names that were cut to CLOG2's 31 bytes");
    note_count(losses, cut_paths_, "I/O calls whose file is shown as * and the last 13 bytes of its path");
    note_count(losses, cut_formats_, "formats that were cut at CLOG2's 39 bytes, or at a token that it lacks");
    note_count(losses, dropped_values_, "events whose values do not fit CLOG2's cargo, and are left out");
    note_count(losses, too_deep_, "states more than 256 deep in themselves, which Jumpshot will pair wrongly");
    note_count(losses, unfinished_, "states whose end was never recorded, which CLOG2 cannot mark as such");
}

} // namespace iogauge::formats::clog2
