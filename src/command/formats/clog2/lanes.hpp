// CLOG2 readers pair the oldest send and receive that agree in communicator, ranks and tag. A message that this rule
// would pair wrongly is written to a "lane", a duplicate of its communicator in which no other such message is in
// flight.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <list>
#include <map>
#include <unordered_map>

namespace iogauge::formats::clog2 {

class Lanes {
public:
    // Lane 0 is the communicator itself.
    static constexpr uint32_t for_lone_sends = 1;
    static constexpr uint32_t for_lone_receives = 2;

    // All sends and receives must be passed in the file's order, first to `survey` and then again to `lane_of`.
    void survey(const analysis::TraceEvent& end);
    void finish_survey();
    uint32_t lane_of(const analysis::TraceEvent& end);

    uint64_t diverted = 0;  // arrows that took a lane
    uint64_t misjoined = 0; // arrows for which no lane was free

private:
    using Channel = std::tuple<uint32_t, uint32_t, uint32_t, int32_t>; // communicator, sender, receiver, tag
    struct Waiting {
        uint64_t arrow;
        bool is_send;
    };
    struct QueuePosition {
        std::list<Waiting>* queue;
        std::list<Waiting>::iterator end;
    };

    static Channel channel_of(const analysis::TraceEvent& end);

    std::map<Channel, std::list<Waiting>> queues_;
    std::unordered_map<uint64_t, std::optional<QueuePosition>> waiting_; // by arrow; empty if out of turn
    std::vector<uint64_t> out_of_turn_;                                  // arrows
    std::map<Channel, uint64_t> taken_;                                  // a bit for each lane
    std::unordered_map<uint64_t, uint32_t> under_way_;                   // by arrow, its bit
};

} // namespace iogauge::formats::clog2
