// Turns the events that a thread slot has stored into a stream that keeps the rules of a Trace.
#pragma once

#include "command/analysis/trace/arrows.hpp"
#include "command/analysis/trace/state_table.hpp"

namespace iogauge::analysis {

// States that are nested deeper are left out.
inline constexpr size_t deepest_nesting = 4096;

class SlotEvents : public EventStream {
public:
    struct Context {
        const StateTable& states;
        const Arrows& arrows;
        bool arrows_to_receive_start = false;
    };

    SlotEvents(const Line& line, size_t location, Context context)
        : stored_(line), location_(location), context_(context) {}
    const TraceEvent* next() override;

private:
    // The details of an MPI call are stored as separate events before its leave event, and are collected here.
    struct MpiDetails {
        std::optional<IoDetail> io;
        std::optional<CollectiveDetail> collective;
        ByDirection<uint64_t> other_bytes{};
        std::optional<uint64_t> awaited_arrow;
    };

    void translate(const StoredEvent& event);
    void translate_io(const StoredEvent& event);
    void enter(const StoredEvent& event);
    void leave(const StoredEvent& event);
    void mark(const StoredEvent& event);
    void send(const StoredEvent& event);
    void receive(const StoredEvent& event);
    void take_detail(const StoredEvent& event);
    void release_receives();
    void leave_to(size_t depth, Ticks time);
    TraceEvent& emit(TraceEvent::Kind kind, uint64_t time, uint32_t state = no_index);
    [[nodiscard]] uint64_t moment(Ticks time) const { return image_->timebase.moment(time); }

    StoredEvents stored_;
    size_t location_;
    Context context_;
    const TracedImage* image_ = nullptr;
    std::vector<TraceEvent> ready_;
    size_t given_ = 0;
    std::vector<uint32_t> open_states_;
    size_t states_too_deep_ = 0;
    size_t mpi_depth_ = SIZE_MAX; // the open MPI call's place in `open_states_`
    MpiDetails details_;
    std::vector<std::pair<uint64_t, Message>> held_receives_;
    uint64_t latest_ = 0;
};

} // namespace iogauge::analysis
