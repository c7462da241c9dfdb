#include "command/formats/clog2/early_receives.hpp"

#include "command/formats/note_count.hpp"

#include <fmt/format.h>
#include <set>

namespace iogauge::formats::clog2 {
namespace {

using analysis::TraceEvent;

// Plays the locations in the order of time, but lets each wait at a receive until its send has been played.
class Replay {
public:
    Replay(const analysis::Trace& trace, Index& index) : index_(index) {
        for (size_t location = 0; location < trace.locations.size(); ++location) {
            lines_.push_back({trace.events_of(location)});
            advance(location);
        }
        while (!due_.empty() || !stalled_.empty()) {
            if (due_.empty())
                break_a_cycle();
            else
                play(due_.extract(due_.begin()).value().second);
        }
    }

    std::unordered_map<uint64_t, uint64_t> put_off;
    uint64_t longest_delay = 0;
    uint64_t broken_arrows = 0;

private:
    struct Line {
        std::unique_ptr<analysis::EventStream> events;
        const TraceEvent* end = nullptr; // the next send or receive that has an arrow
        uint64_t now = 0;
    };

    void advance(size_t location) {
        Line& line = lines_[location];
        do
            line.end = line.events->next();
        while (line.end && !line.end->message.arrow);
        if (line.end) {
            line.now = std::max(line.now, line.end->time);
            due_.emplace(line.now, location);
        }
    }

    void play(size_t location) {
        Line& line = lines_[location];
        const uint64_t arrow = line.end->message.arrow.value_or(0);
        if (line.end->kind == TraceEvent::Kind::send) {
            sent_.emplace(arrow, line.now);
            if (const auto receiver = stalled_.extract(arrow))
                due_.emplace(line.now, receiver.mapped());
        } else if (const auto send = sent_.extract(arrow); !send) {
            stalled_.emplace(arrow, location);
            return;
        } else if (send.mapped() > line.now) {
            longest_delay = std::max(longest_delay, send.mapped() - line.end->time);
            line.now = put_off[arrow] = send.mapped();
        }
        advance(location);
    }

    // Every remaining location waits for another one, so some arrow joins the wrong send and receive. One arrow is
    // dropped to break the cycle.
    void break_a_cycle() {
        const auto receiver = stalled_.extract(stalled_.begin());
        index_.has_both_ends[receiver.key()] = false;
        ++broken_arrows;
        advance(receiver.mapped());
    }

    Index& index_;
    std::vector<Line> lines_;
    std::set<std::pair<uint64_t, size_t>> due_;   // times and locations
    std::unordered_map<uint64_t, uint64_t> sent_; // by arrow, the time
    std::map<uint64_t, size_t> stalled_;          // by arrow, the location
};

} // namespace

void put_off_early_receives(analysis::Trace& trace, Index& index) {
    Replay replay(trace, index);
    index.put_off = std::move(replay.put_off);
    note_count(trace.notes, index.put_off.size(),
               fmt::format("receives that were logged before their sends, and are put off by up to {} ns",
                           replay.longest_delay));
    note_count(trace.notes, replay.broken_arrows, "arrows that are left out, since their receive leads to their send");
}

} // namespace iogauge::formats::clog2
