// Pairs each receive with its send. Keeps 12 bytes a message, and 20 more while it matches.
#pragma once

#include "command/analysis/trace/clocks.hpp"
#include "command/analysis/trace/stored_events.hpp"

namespace iogauge::analysis {

// An arrow is a matched send and receive, as a trace viewer draws it. Its number is the index of its receive, counted
// over all locations.
class Arrows {
public:
    void match(const Trace& trace, std::span<const ProcessLines> processes);
    // Tells `clocks` which order of events the messages and collective calls prove. It must be called after `match` and
    // before `settle`.
    void compare_clocks(const Trace& trace, std::span<const ProcessLines> processes, Clocks& clocks) const;
    // Computes each message's final send time, after delaying every receive that would come before its send. It also
    // sets the trace's end and adds notes.
    void settle(Trace& trace);

    // `event` is a send, or the `awaited_send` event of a wait that completed one.
    [[nodiscard]] std::optional<uint64_t> of_send(size_t location, const StoredEvent& event) const;
    [[nodiscard]] std::optional<uint64_t> of_receive(size_t location, const StoredEvent& event) const;
    // 0 until `settle` is done.
    [[nodiscard]] uint64_t sent(uint64_t arrow) const { return is_settled_ ? sent_[arrow] : 0; }

private:
    static constexpr uint64_t unmatched = UINT64_MAX;
    static constexpr uint64_t unsettled = UINT64_MAX - 1;

    struct Ends {
        uint64_t first_receive = 0;
        uint64_t receives = 0;
        std::array<std::vector<uint32_t>, 2> sends; // arrows of MPI's sends, and of the program's own
    };
    class Settling;

    [[nodiscard]] std::optional<uint64_t> if_matched(uint64_t arrow) const;
    void add_notes(Trace& trace) const;

    std::vector<Ends> ends_;     // by location
    std::vector<uint64_t> sent_; // by arrow; in the sender's ticks before `settle`
    uint64_t sends_ = 0;
    uint64_t receives_ = 0;
    uint64_t matched_ = 0;
    uint64_t nowhere_ = 0; // sends and receives with an unknown communicator or peer
    bool is_settled_ = false;
};

} // namespace iogauge::analysis
