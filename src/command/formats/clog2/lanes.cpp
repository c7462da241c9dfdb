#include "command/formats/clog2/lanes.hpp"

#include <algorithm>
#include <bit>

namespace iogauge::formats::clog2 {

using analysis::TraceEvent;

Lanes::Channel Lanes::channel_of(const TraceEvent& end) {
    const analysis::Message& message = end.message;
    if (end.kind == TraceEvent::Kind::send)
        return {message.communicator, message.own_member, message.peer_member, message.tag};
    return {message.communicator, message.peer_member, message.own_member, message.tag};
}

void Lanes::survey(const TraceEvent& end) {
    if (!end.message.arrow)
        return;
    const Waiting self{*end.message.arrow, end.kind == TraceEvent::Kind::send};
    const auto queue = queues_.try_emplace(channel_of(end)).first;
    std::list<Waiting>& ends = queue->second;
    const auto other = waiting_.find(self.arrow);
    if (other == waiting_.end()) {
        if (!ends.empty() && ends.front().is_send != self.is_send) {
            out_of_turn_.push_back(self.arrow);
            waiting_.emplace(self.arrow, std::nullopt);
        } else {
            waiting_.emplace(self.arrow, QueuePosition{&ends, ends.insert(ends.end(), self)});
        }
        return;
    }
    if (const std::optional<QueuePosition> position = other->second) {
        if (position->queue != &ends || position->end != ends.begin())
            out_of_turn_.push_back(self.arrow);
        position->queue->erase(position->end);
    }
    waiting_.erase(other);
    if (ends.empty())
        queues_.erase(queue);
}

void Lanes::finish_survey() {
    waiting_.clear();
    queues_.clear();
    std::sort(out_of_turn_.begin(), out_of_turn_.end());
}

uint32_t Lanes::lane_of(const TraceEvent& end) {
    if (!end.message.arrow)
        return end.kind == TraceEvent::Kind::send ? for_lone_sends : for_lone_receives;
    const uint64_t arrow = *end.message.arrow;
    if (!std::binary_search(out_of_turn_.begin(), out_of_turn_.end(), arrow))
        return 0;
    constexpr uint32_t none_free = 64;
    const auto channel = taken_.try_emplace(channel_of(end)).first;
    uint64_t& taken = channel->second;
    const auto [known, is_first] = under_way_.try_emplace(arrow, std::countr_one(taken));
    const uint32_t bit = known->second;
    if (bit != none_free)
        taken ^= uint64_t{1} << bit;
    if (is_first)
        ++(bit == none_free ? misjoined : diverted);
    else
        under_way_.erase(known);
    if (taken == 0)
        taken_.erase(channel);
    return bit == none_free ? 0 : for_lone_receives + 1 + bit;
}

} // namespace iogauge::formats::clog2
