// Reads the events that a recording's threads have stored, in their raw form.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/load/reader.hpp"
#include "core/recording/trace.hpp"

#include <queue>
#include <unordered_map>

namespace iogauge::analysis {

// A process's place in one of the trace's communicators.
struct Membership {
    uint32_t communicator = 0;
    uint32_t own_member = 0;
    uint32_t first_peer = 0; // the member that the process's messages and roots refer to as rank 0
    uint32_t peers = 0;
};

// Maps the numbers that one program used for files, call sites, states and communicators to indices in the whole trace.
struct TracedImage {
    recording::Stored stored;
    const recording::Schema* schema = nullptr;
    Timebase timebase = {};
    Ticks stop = 0; // when tracing stopped early; 0 if it did not
    Ticks end = 0;  // 0 if unknown
    std::unordered_map<uint32_t, uint32_t> files = {};
    std::unordered_map<uint32_t, uint32_t> sites = {};
    std::unordered_map<uint32_t, uint32_t> regions = {}; // This and `moments` map to indices of states.
    std::unordered_map<uint32_t, uint32_t> moments = {};
    std::unordered_map<uint32_t, Membership> communicators = {};
};

struct SlotRun {
    const TracedImage* image = nullptr;
    std::vector<recording::TracePiece> pieces;
};

// A location has one run of events for each program that its process executed.
using Line = std::vector<SlotRun>;

// The parts of `run` that hold finished events, which no writer changes again. None is longer than `most_words`.
std::vector<recording::TracePiece> finished_pieces(const SlotRun& run, bool may_be_running, size_t most_words);

struct StoredEvent {
    const TracedImage* image = nullptr;
    recording::EventHead head{};
    std::array<uint64_t, 5> words{};
    // This is the event's index among the location's receives, its MPI sends, or the program's own sends. Each of the
    // three is counted separately.
    uint64_t ordinal = 0;

    [[nodiscard]] recording::EventKind kind() const { return head.kind(); }
    [[nodiscard]] Ticks time() const { return words[1]; }
    [[nodiscard]] bool is_of_mpi() const { return head.detail == static_cast<uint32_t>(StateFamily::mpi); }
    [[nodiscard]] bool is_programs_own() const { return head.subject == recording::programs_own_communicator; }
    // Null if its communicator is unknown.
    [[nodiscard]] const Membership* membership() const;
    // Returns the message of a send or receive, with `arrow` and `posted` unset. It is empty if the communicator or the
    // peer is unknown.
    [[nodiscard]] std::optional<Message> message() const;
};

class StoredEvents {
public:
    explicit StoredEvents(std::span<const SlotRun> runs) : runs_(runs) {}

    // Returns null at the end. Events from after the time at which tracing stopped are skipped.
    const StoredEvent* next();

private:
    bool read_next_piece();

    std::span<const SlotRun> runs_;
    size_t pieces_read_ = 0;
    std::vector<uint64_t> piece_;
    size_t words_read_ = 0;
    StoredEvent event_;
    uint64_t receives_ = 0;
    std::array<uint64_t, 2> sends_{};
    uint64_t earlier_runs_mpi_sends_ = 0;
};

// Calls `visit(line, event)` for the events of one process's lines, in the order of their times.
template <class Visit>
void for_each_stored_event(std::span<const Line> lines, Visit visit) {
    using Due = std::tuple<Ticks, size_t, const StoredEvent*>;
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due;
    std::vector<StoredEvents> streams(lines.begin(), lines.end());
    for (size_t line = 0; line < lines.size(); ++line)
        if (const StoredEvent* first = streams[line].next())
            due.emplace(first->time(), line, first);
    while (!due.empty()) {
        auto [time, line, event] = due.top();
        due.pop();
        do
            visit(line, *event);
        while ((event = streams[line].next()) && (due.empty() || event->time() <= std::get<0>(due.top())));
        if (event)
            due.emplace(event->time(), line, event);
    }
}

// A process's locations.
struct ProcessLines {
    size_t first_location = 0;
    std::vector<Line> lines;
    uint32_t clock = 0;
    bool has_messages = false;
    bool has_collectives = false;
};

} // namespace iogauge::analysis
