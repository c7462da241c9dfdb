// Gives the events of all locations in time order, and a send before its receive if their times are equal. Perfetto
// drops an arrow if it reads the receive first.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <map>
#include <queue>
#include <unordered_set>
#include <utility>

namespace iogauge::formats::perfetto {

class CausalOrder {
public:
    struct Step {
        size_t location;
        const analysis::TraceEvent& event; // valid until the next step
        bool ends_arrow;                   // true for a receive whose send was returned earlier
    };

    explicit CausalOrder(const analysis::Trace& trace) : lines_(trace.locations.size()) {
        for (size_t location = 0; location < lines_.size(); ++location) {
            lines_[location].events = trace.events_of(location);
            advance(location);
        }
    }

    std::optional<Step> next() {
        if (given_)
            advance(*std::exchange(given_, std::nullopt));
        while (!due_.empty() && (waiting_.empty() || due_.top().first == now_)) {
            const size_t location = due_.top().second;
            due_.pop();
            const analysis::TraceEvent& event = *lines_[location].head;
            now_ = event.time;
            if (!event.message.arrow)
                return give(location, false);
            const uint64_t arrow = *event.message.arrow;
            if (event.kind != Kind::receive) {
                note_sent(arrow);
                return give(location, false);
            }
            if (in_flight_.erase(arrow) != 0)
                return give(location, true);
            waiting_.emplace(arrow, location);
        }
        if (waiting_.empty())
            return std::nullopt;
        // The remaining receives at this time wait for each other's sends, so one of them is returned without its
        // arrow.
        return give(waiting_.extract(waiting_.begin()).mapped(), false);
    }

private:
    using Kind = analysis::TraceEvent::Kind;
    using Due = std::pair<uint64_t, size_t>; // a time and a location

    struct Line {
        std::unique_ptr<analysis::EventStream> events;
        const analysis::TraceEvent* head = nullptr;
    };

    void advance(size_t location) {
        Line& line = lines_[location];
        line.head = line.events->next();
        if (line.head)
            due_.emplace(line.head->time, location);
        else
            line.events.reset();
    }

    void note_sent(uint64_t arrow) {
        in_flight_.insert(arrow);
        if (const auto receiver = waiting_.extract(arrow))
            due_.emplace(now_, receiver.mapped());
    }

    Step give(size_t location, bool ends_arrow) {
        given_ = location;
        return {location, *lines_[location].head, ends_arrow};
    }

    std::vector<Line> lines_;
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
    std::multimap<uint64_t, size_t> waiting_; // locations, by the arrow that they are to receive now
    std::unordered_set<uint64_t> in_flight_;
    std::optional<size_t> given_;
    uint64_t now_ = 0;
};

} // namespace iogauge::formats::perfetto
