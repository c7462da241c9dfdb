#include "command/formats/clog2/cargo.hpp"
#include "command/formats/note_count.hpp"
#include "command/formats/tlog/records.hpp"
#include "command/formats/tlog/types.hpp"

#include <fmt/format.h>
#include <ostream>

namespace iogauge::formats {
namespace tlog {
namespace {

using analysis::StateType;
using analysis::Trace;
using analysis::TraceEvent;
using Kind = TraceEvent::Kind;

// Returns the tlog type from which a state was read or which stands for its OpenMP construct, or null if there is none.
const Meaning* own_meaning(const StateType& state, TlogLayout layout) {
    for (const Meaning& meaning : meanings_of(layout)) {
        const bool has_its_name =
            meaning.is_numbered ? state.name.starts_with(std::string(meaning.name) + ' ') : state.name == meaning.name;
        const bool is_it = meaning.construct != Construct::none
                               ? state.construct == meaning.construct
                               : has_its_name && state.cargo_format == arguments_format;
        if (is_it && meaning.is_state != state.is_moment)
            return &meaning;
    }
    return nullptr;
}

std::string_view nearest_classic_name(const StateType& state, bool is_moment) {
    return is_moment ? "event" : state.family == StateFamily::region ? "function" : "interval";
}

// The current tlogview draws only the states from "task" to "gmove" in `later_meanings`, so every state is mapped to
// one of those.
std::string_view nearest_later_name(const StateType& state, bool is_moment) {
    constexpr std::string_view points[] = {"point 1", "point 2", "point 3", "point 4"};
    if (is_moment)
        return state.construct >= Construct::loop
                   ? points[static_cast<int>(state.construct) - static_cast<int>(Construct::loop)]
                   : "point 5";
    if (state.construct == Construct::parallel)
        return "task";
    if (state.construct == Construct::barrier || state.name == "MPI_Barrier")
        return "barrier";
    if (state.construct == Construct::critical)
        return "reflect";
    if (state.family == StateFamily::io || state.kind == MpiKind::io)
        return "gmove";
    if (state.family == StateFamily::mpi)
        return state.name.find("educe") != std::string::npos ? "reduction" : "bcast";
    return "loop";
}

class TraceWriter {
public:
    TraceWriter(std::ostream& out, const Trace& trace, TlogLayout layout)
        : out_(out), trace_(trace), layout_(layout), is_later_(layout == TlogLayout::later) {}

    Losses write() {
        std::vector<Line> lines = open_lines();
        // In the later layout, all of a rank's blocks are adjacent. In the classic layout, the threads' blocks are
        // interleaved.
        for (bool more = true; more;) {
            more = false;
            for (Line& line : lines) {
                while (write_block(line) && is_later_) {
                }
                more |= line.stage != Line::ended;
            }
        }
        add_losses(lines.back().id);
        return std::move(losses_);
    }

private:
    struct Line {
        enum Stage : uint8_t { unstarted, running, ended };
        uint16_t id;
        std::unique_ptr<analysis::EventStream> events;
        Stage stage;
        const TraceEvent* head = nullptr;
        uint64_t now = 0;
    };

    struct Coding {
        const Meaning* meaning = nullptr;
        int32_t number = 0; // distinguishes states that have no tlog type of their own; otherwise 0
    };

    // Threads or ranks keep their numbers if those tell all locations apart.
    std::vector<Line> open_lines() {
        const size_t most_ids = is_later_ ? UINT16_MAX + 1 : most_threads;
        std::vector<size_t> ids;
        for (const analysis::Location& location : trace_.locations)
            ids.push_back(is_later_ && trace_.processes.size() > 1 ? trace_.processes[location.process].rank
                                                                   : location.thread);
        const bool keep = std::adjacent_find(ids.begin(), ids.end(), std::greater_equal()) == ids.end() &&
                          (ids.empty() || ids.back() < most_ids);
        if (!keep)
            losses_.emplace_back(
                "tlog has one kind of id, so all threads are numbered in the order of rank, process and thread");
        std::vector<Line> lines;
        if (ids.empty() || (keep && ids[0] != 0))
            lines.push_back({0, nullptr, Line::unstarted});
        for (size_t location = 0; location < std::min(ids.size(), most_ids); ++location) {
            const auto id = static_cast<uint16_t>(keep ? ids[location] : location);
            Line line{id, trace_.events_of(location), is_later_ || id == 0 ? Line::unstarted : Line::running};
            line.head = line.events->next();
            if (line.head || line.stage == Line::unstarted)
                lines.push_back(std::move(line));
        }
        note_count(losses_, analysis::excess(ids.size(), most_ids),
                   fmt::format("threads that are left out, since this layout of tlog holds {}", most_ids));
        return lines;
    }

    [[nodiscard]] const Meaning& named(std::string_view name) const {
        const auto meanings = meanings_of(layout_);
        return *std::find_if(meanings.begin(), meanings.end(), [&](const Meaning& it) { return it.name == name; });
    }

    const Coding& coding_of(const TraceEvent& event) {
        const bool is_moment = event.kind == Kind::moment;
        const auto [known, is_new] = codings_.try_emplace({event.state, is_moment});
        Coding& coding = known->second;
        if (is_new) {
            const StateType& state = trace_.states.at(event.state);
            coding.meaning = state.is_moment == is_moment ? own_meaning(state, layout_) : nullptr;
            if (!coding.meaning) {
                coding.meaning =
                    &named(is_later_ ? nearest_later_name(state, is_moment) : nearest_classic_name(state, is_moment));
                legend_.push_back(fmt::format("{} {} is {}", coding.meaning->name, legend_.size() + 1, state.name));
                coding.number = static_cast<int32_t>(legend_.size());
            }
        }
        return coding;
    }

    static bool is_message(const TraceEvent& event) { return event.kind == Kind::send || event.kind == Kind::receive; }

    bool head_is(const Line& line, std::string_view name) {
        return line.head && !is_message(*line.head) && coding_of(*line.head).meaning->name == name;
    }

    static void advance(Line& line) {
        line.now = line.head->time;
        line.head = line.events->next();
    }

    Record record_of(const TraceEvent& event) {
        const Coding& coding = coding_of(event);
        Record record{static_cast<uint8_t>(coding.meaning->type + (event.kind == Kind::leave))};
        const bool has_arguments = trace_.states[event.state].cargo_format == arguments_format;
        if (std::string_view cargo = event.cargo; has_arguments && coding.number == 0) {
            record.arg1 = static_cast<int16_t>(clog2::unpack(cargo, sizeof record.arg1));
            record.arg2 = static_cast<int32_t>(clog2::unpack(cargo, sizeof record.arg2));
            dropped_values_ += is_later_ && record.arg1 != static_cast<int8_t>(record.arg1);
        } else if (is_later_) {
            record.arg2 = coding.number;
            dropped_values_ += event.value || !event.cargo.empty();
        } else {
            const int64_t value = event.io ? static_cast<int64_t>(event.io->bytes) : event.value.value_or(0);
            record.arg1 = static_cast<int16_t>(std::min<int32_t>(coding.number, INT16_MAX));
            record.arg2 = static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
            dropped_values_ += record.arg2 != value || !event.cargo.empty();
        }
        has_details_ |= event.io || event.collective || event.site != analysis::no_index;
        unfinished_ += event.unfinished;
        return record;
    }

    // Every line gets a new end record, and a new start record where the layout needs one. A trace that was read from
    // tlog already has these as moments, which are skipped.
    Record next_record(Line& line) {
        if (line.stage == Line::unstarted) {
            line.stage = Line::running;
            if (head_is(line, start_name))
                advance(line);
            return {named(start_name).type};
        }
        while (line.head && (is_message(*line.head) || head_is(line, start_name) || head_is(line, end_name))) {
            messages_ += is_message(*line.head);
            advance(line);
        }
        if (!line.head) {
            line.stage = Line::ended;
            return {named(end_name).type};
        }
        const Record record = record_of(*line.head);
        advance(line);
        return record;
    }

    bool write_block(Line& line) {
        if (line.stage == Line::ended)
            return false;
        Block block{};
        for (size_t used = 0; used < block_size && line.stage != Line::ended; used += record_size) {
            Record record = next_record(line);
            record.id = line.id;
            record.time = static_cast<double>(line.now) / 1e9;
            encode(record, is_later_, &block[used]);
        }
        out_.write(block.data(), block.size());
        ++blocks_;
        return true;
    }

    void add_losses(uint16_t last_id) {
        constexpr size_t longest_legend = 200;
        constexpr uint16_t viewers_ids = 1024;
        constexpr uint64_t viewers_blocks = 20'000;
        std::string legend;
        for (size_t entry = 0; entry < std::min(legend_.size(), longest_legend); ++entry)
            legend += (entry == 0 ? "" : ", ") + legend_[entry];
        if (!legend.empty())
            losses_.push_back(fmt::format("tlog has no names, so states and events are numbered in {}: {}{}",
                                          is_later_ ? "arg2" : "arg1", legend,
                                          legend_.size() > longest_legend ? ", and more" : ""));
        if (!is_later_)
            note_count(losses_, analysis::excess(legend_.size(), INT16_MAX),
                       "states and events that share the number 32767");
        if (has_details_)
            losses_.push_back(fmt::format("tlog has no place for files, offsets, source lines, communicators or {}",
                                          is_later_ ? "bytes" : "the bytes of collectives"));
        note_count(losses_, messages_, "sends and receives that are left out, since tlog has no arrows");
        note_count(losses_, dropped_values_, "events whose values do not fit tlog's arguments");
        note_count(losses_, unfinished_, "states whose end was never recorded, which tlog cannot mark as such");
        if (is_later_ && (last_id >= viewers_ids || blocks_ > viewers_blocks))
            losses_.emplace_back("tlogview will show only part of this file: it takes 1024 ids and 20000 blocks");
    }

    std::ostream& out_;
    const Trace& trace_;
    TlogLayout layout_;
    bool is_later_;
    std::map<std::pair<uint32_t, bool>, Coding> codings_; // by state, and whether as a moment
    std::vector<std::string> legend_;
    Losses losses_;
    bool has_details_ = false;
    uint64_t blocks_ = 0;
    uint64_t messages_ = 0;
    uint64_t dropped_values_ = 0;
    uint64_t unfinished_ = 0;
};

} // namespace
} // namespace tlog

Losses write_tlog(std::ostream& out, const analysis::Trace& trace, TlogLayout layout) {
    return tlog::TraceWriter(out, trace, layout).write();
}

} // namespace iogauge::formats
