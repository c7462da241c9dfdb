// Turns the events that a thread slot has stored into a stream that keeps the rules of a Trace.
#pragma once

#include "analysis/trace/trace.hpp"
#include "base/text.hpp"
#include "recording/reader.hpp"
#include "recording/trace.hpp"

#include <deque>
#include <unordered_map>

namespace iogauge::analysis {

struct RegionType : StateType {
    explicit RegionType(const recording::Record& name);
};

// What one program's numbers mean in the whole trace.
struct TracedImage {
    recording::Stored stored;
    Timebase timebase;
    Ticks stop = 0; // of its trace; 0 if that is whole
    Ticks end = 0;  // 0 if unknown
    std::unordered_map<uint32_t, uint32_t> files = {};
    std::unordered_map<uint32_t, uint32_t> sites = {};
    std::unordered_map<uint32_t, RegionType> regions = {};
};

struct SlotRun {
    const TracedImage* image = nullptr;
    std::vector<recording::TracePiece> pieces;
};

// Defines each state when it is first met.
class StateTable {
public:
    explicit StateTable(std::vector<StateType>& states) : states_(states) {}

    uint32_t of_io(IoOperation operation);
    // `no_index` if the image has no such state.
    uint32_t of(const TracedImage& image, recording::EventHead head);

private:
    uint32_t index_of(StateType type);

    std::vector<StateType>& states_;
    std::map<std::tuple<std::string, StateFamily, MpiKind, Construct, bool>, uint32_t> by_name_;
    std::map<std::tuple<const TracedImage*, uint32_t, uint32_t, bool>, uint32_t> by_number_;
    std::array<std::optional<uint32_t>, io_operation_names.size()> io_;
};

class SlotEvents : public EventStream {
public:
    // One run for each program that the process has been.
    SlotEvents(std::span<const SlotRun> runs, StateTable& states) : runs_(runs), states_(states) {}
    const TraceEvent* next() override;

private:
    bool read_stored(recording::EventWords& words);
    void translate(const recording::EventWords& words);
    void translate_io(const recording::IoEvent& call);
    void leave_to(size_t depth, Ticks time);
    TraceEvent& emit(TraceEvent::Kind kind, Ticks time, uint32_t state);
    [[nodiscard]] const TracedImage& image() const { return *runs_.front().image; }

    std::span<const SlotRun> runs_;
    StateTable& states_;
    size_t pieces_read_ = 0;
    std::vector<uint64_t> piece_;
    size_t words_read_ = 0;
    std::vector<TraceEvent> ready_;
    size_t given_ = 0;
    std::vector<uint32_t> open_states_;
    uint64_t latest_ = 0;
};

} // namespace iogauge::analysis
