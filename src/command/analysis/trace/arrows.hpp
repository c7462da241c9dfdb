// Pairs each receive with its send. Keeps 12 bytes a message, and 20 more while it matches.
#pragma once

#include "command/analysis/trace/clocks.hpp"
#include "command/analysis/trace/stored_events.hpp"

namespace iogauge::analysis {

// An arrow's number is that of its receive, counting through all locations.
class Arrows {
public:
    void match(const Trace& trace, std::span<const ProcessLines> processes);
    // Between `match` and `settle`: tells `clocks` what the messages and the collective calls show.
    void compare_clocks(const Trace& trace, std::span<const ProcessLines> processes, Clocks& clocks) const;
    // Finds when each message was sent, if no receive may come before its send. Sets the trace's end, and adds notes.
    void settle(Trace& trace);

    // For a send or an awaited send.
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
        std::array<std::vector<uint32_t>, 2> sends; // their arrows: MPI's, and the program's own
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
