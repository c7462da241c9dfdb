#include "command/analysis/trace/arrows.hpp"

#include "command/analysis/human.hpp"
#include "core/model/event.hpp"
#include "core/recording/mpi_trace.hpp"

#include <deque>
#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

using recording::EventKind;

// Messages of one communicator, sender, receiver and tag cannot overtake each other, so the k-th that is sent goes to
// the k-th receive that is posted.
class Inboxes {
public:
    explicit Inboxes(const Trace& trace) : trace_(trace), by_process_(trace.processes.size()) {
        uint64_t members = 0;
        for (const Communicator& communicator : trace.communicators)
            first_members_.push_back(std::exchange(members, members + communicator.members.size()));
    }

    void add(const StoredEvent& receive, const Message& message, uint64_t arrow) {
        if (Inbox* inbox = inbox_of(message, message.own_member))
            inbox->push_back({channel_of(receive, message, message.peer_member),
                              receive.words[4] != 0 ? receive.words[4] : receive.time(), static_cast<uint32_t>(arrow)});
    }

    void sort() {
        for (Inbox& inbox : by_process_)
            std::sort(inbox.begin(), inbox.end(), [](const Receive& a, const Receive& b) {
                return a.channel != b.channel ? a.channel < b.channel
                       : a.posted != b.posted ? a.posted < b.posted
                                              : a.arrow < b.arrow;
            });
    }

    // Returns the arrow of the earliest unmatched receive that fits this send, or `no_index` if there is none.
    uint32_t take(const StoredEvent& send, const Message& message) {
        Inbox* inbox = inbox_of(message, message.peer_member);
        if (!inbox)
            return no_index;
        const uint64_t channel = channel_of(send, message, message.own_member);
        const auto first = std::partition_point(inbox->begin(), inbox->end(), [&](const Receive& receive) {
            return receive.channel < channel || (receive.channel == channel && receive.arrow == no_index);
        });
        return first != inbox->end() && first->channel == channel ? std::exchange(first->arrow, no_index) : no_index;
    }

private:
#pragma pack(push, 4)
    struct Receive {
        uint64_t channel;
        Ticks posted;
        uint32_t arrow; // `no_index` once it is taken
    };
#pragma pack(pop)
    using Inbox = std::deque<Receive>;

    Inbox* inbox_of(const Message& message, uint32_t receiver) {
        const uint32_t process = trace_.communicators[message.communicator].members[receiver];
        return process == no_index ? nullptr : &by_process_[process];
    }

    [[nodiscard]] uint64_t channel_of(const StoredEvent& event, const Message& message, uint32_t sender) const {
        const bool is_partitioned = !event.is_programs_own() && event.head.detail == recording::partitioned_message;
        return ((first_members_[message.communicator] + sender) * 2 + is_partitioned) << 32 |
               static_cast<uint32_t>(message.tag);
    }

    const Trace& trace_;
    std::vector<uint64_t> first_members_;
    std::vector<Inbox> by_process_;
};

// Compares clocks by means of collectives, such as MPI_Barrier, that no member can leave before all have entered. Each
// member's calls are compared with those of the first member seen.
class SynchronisingCalls {
public:
    SynchronisingCalls(const Trace& trace, Clocks& clocks) : trace_(trace), clocks_(clocks) {}

    void add(uint32_t process, uint32_t clock, uint32_t function, Ticks start, const StoredEvent& collective) {
        const Membership* own = collective.membership();
        if (!own || trace_.communicators[own->communicator].first_group != 0 || !is_synchronising(function, collective))
            return;
        FirstMember& first = by_communicator_.try_emplace(own->communicator, process, clock).first->second;
        if (first.process == process)
            return first.calls.push_back({start, collective.time()});
        if (std::exchange(first.compared_process, process) != process)
            first.compared_calls = 0;
        if (first.compared_calls == first.calls.size())
            return;
        const Interval call = first.calls[first.compared_calls++];
        clocks_.note_order(first.clock, call.start, clock, collective.time());
        clocks_.note_order(clock, start, first.clock, call.end);
    }

private:
    struct FirstMember {
        FirstMember(uint32_t process, uint32_t clock) : process(process), clock(clock) {}

        uint32_t process;
        uint32_t clock;
        std::vector<Interval> calls;
        uint32_t compared_process = no_index;
        size_t compared_calls = 0;
    };

    static bool is_synchronising(uint32_t function, const StoredEvent& collective) {
        const std::string_view name = function < mpi_functions().size() ? mpi_functions()[function].name : "";
        return name == "MPI_Barrier" ||
               (collective.words[3] != 0 &&
                (name == "MPI_Allreduce" || name == "MPI_Allgather" || name == "MPI_Alltoall"));
    }

    const Trace& trace_;
    Clocks& clocks_;
    std::unordered_map<uint32_t, FirstMember> by_communicator_;
};

} // namespace

// Delays receives so that none comes before its send. Each location is read until it reaches a receive whose send has
// no final time yet, because delaying a receive can also delay the sends that follow it.
class Arrows::Settling {
public:
    Settling(Arrows& arrows, Trace& trace) : arrows_(arrows), trace_(trace), readers_(trace.locations.size()) {}

    void run() {
        for (size_t location = 0; location < readers_.size(); ++location) {
            readers_[location].stream = trace_.events_of(location);
            readers_[location].head = readers_[location].stream->next();
            read_from(location);
        }
        // Receives that are still stalled wait for each other in a cycle, which means that a pairing was wrong. The
        // earliest one loses its arrow.
        while (!stalled_.empty()) {
            const size_t location = stalled_.begin()->second;
            const uint64_t arrow = *readers_[location].head->message.arrow;
            arrows_.sent_[arrow] = unmatched;
            --arrows_.matched_;
            wake(arrow);
            read_woken();
        }
        if (moved_ != 0)
            trace_.notes.push_back(fmt::format(
                "{} seemed to come before the send, and {} moved later by up to {:.6f} s", counted(moved_, "receive"),
                moved_ == 1 ? "was" : "were", static_cast<double>(farthest_) / ns_per_second));
    }

private:
    struct Reader {
        std::unique_ptr<EventStream> stream;
        const TraceEvent* head = nullptr;
        uint64_t time = 0;
    };

    void read_from(size_t location) {
        woken_.push_back(location);
        read_woken();
    }

    void read_woken() {
        for (; !woken_.empty(); woken_.pop_front()) {
            Reader& reader = readers_[woken_.front()];
            while (reader.head && pass(woken_.front(), reader))
                reader.head = reader.stream->next();
            if (!reader.head)
                reader.stream.reset();
        }
    }

    void wake(uint64_t arrow) {
        if (const auto waiting = awaited_.extract(arrow)) {
            stalled_.erase({readers_[waiting.mapped()].head->time, waiting.mapped()});
            woken_.push_back(waiting.mapped());
        }
    }

    // Returns false if the event is a receive whose send has no final time yet.
    bool pass(size_t location, Reader& reader) {
        const TraceEvent& event = *reader.head;
        reader.time = std::max(reader.time, event.time);
        if (const auto arrow = event.message.arrow; arrow && arrows_.sent_[*arrow] != unmatched) {
            uint64_t& sent = arrows_.sent_[*arrow];
            if (event.kind == TraceEvent::Kind::send) {
                sent = reader.time;
                wake(*arrow);
            } else if (sent == unsettled) {
                awaited_.emplace(*arrow, location);
                stalled_.emplace(event.time, location);
                return false;
            } else if (sent > reader.time) {
                ++moved_;
                farthest_ = std::max(farthest_, sent - event.time);
                reader.time = sent;
            }
        }
        trace_.end = std::max(trace_.end, reader.time);
        return true;
    }

    Arrows& arrows_;
    Trace& trace_;
    std::vector<Reader> readers_;
    std::deque<size_t> woken_;
    std::unordered_map<uint64_t, size_t> awaited_;  // locations by arrow
    std::set<std::pair<uint64_t, size_t>> stalled_; // the same locations, by time
    uint64_t moved_ = 0;
    uint64_t farthest_ = 0;
};

void Arrows::match(const Trace& trace, std::span<const ProcessLines> processes) {
    ends_.resize(trace.locations.size());
    Inboxes inboxes(trace);
    uint64_t arrows = 0;
    for (const ProcessLines& process : processes) {
        for (size_t line = 0; process.has_messages && line < process.lines.size(); ++line) {
            Ends& ends = ends_[process.first_location + line];
            ends.first_receive = arrows;
            std::array<size_t, 2> sends{};
            for (StoredEvents events(process.lines[line]); const StoredEvent* event = events.next();) {
                sends[event->is_programs_own()] += event->kind() == EventKind::send;
                if (event->kind() != EventKind::receive)
                    continue;
                const auto message = event->message();
                ++(message ? receives_ : nowhere_);
                if (message && arrows < no_index)
                    inboxes.add(*event, *message, arrows);
                ++arrows;
            }
            ends.receives = arrows - ends.first_receive;
            for (const size_t kind : {0, 1})
                ends.sends[kind].reserve(sends[kind]);
        }
    }
    inboxes.sort();
    sent_.assign(arrows, unmatched);
    for (const ProcessLines& process : processes) {
        if (!process.has_messages)
            continue;
        for_each_stored_event(process.lines, [&](size_t line, const StoredEvent& event) {
            if (event.kind() != EventKind::send)
                return;
            const auto message = event.message();
            ++(message ? sends_ : nowhere_);
            const uint32_t arrow = message ? inboxes.take(event, *message) : no_index;
            ends_[process.first_location + line].sends[event.is_programs_own()].push_back(arrow);
            if (arrow != no_index) {
                sent_[arrow] = std::min(event.time(), unsettled);
                ++matched_;
            }
        });
    }
}

void Arrows::compare_clocks(const Trace& trace, std::span<const ProcessLines> processes, Clocks& clocks) const {
    SynchronisingCalls synchronising_calls(trace, clocks);
    for (uint32_t index = 0; index < processes.size(); ++index) {
        const ProcessLines& process = processes[index];
        if (!process.has_messages && !process.has_collectives)
            continue;
        std::vector<std::pair<uint32_t, Ticks>> calls(process.lines.size()); // each line's latest function, and start
        for_each_stored_event(process.lines, [&](size_t line, const StoredEvent& event) {
            if (event.kind() == EventKind::enter && event.is_of_mpi()) {
                calls[line] = {static_cast<uint32_t>(event.head.subject), event.time()};
            } else if (event.kind() == EventKind::collective) {
                synchronising_calls.add(index, process.clock, calls[line].first, calls[line].second, event);
            } else if (event.kind() == EventKind::receive) {
                const auto arrow = of_receive(process.first_location + line, event);
                if (const auto message = arrow ? event.message() : std::nullopt; arrow && message) {
                    const uint32_t sender = trace.communicators[message->communicator].members[message->peer_member];
                    if (sender != no_index)
                        clocks.note_order(processes[sender].clock, sent_[*arrow], process.clock, event.time());
                }
            }
        });
    }
}

void Arrows::settle(Trace& trace) {
    for (uint64_t& sent : sent_)
        sent = sent == unmatched ? unmatched : unsettled;
    Settling(*this, trace).run();
    is_settled_ = true;
    add_notes(trace);
}

void Arrows::add_notes(Trace& trace) const {
    if (sends_ != matched_ || receives_ != matched_)
        trace.notes.push_back(fmt::format("no arrow was drawn for {} and {}, whose other ends are not in the trace",
                                          counted(sends_ - matched_, "send"),
                                          counted(receives_ - matched_, "receive")));
    if (nowhere_ != 0)
        trace.notes.push_back(
            fmt::format("left out: {} with an unknown communicator or rank", counted(nowhere_, "message end")));
}

std::optional<uint64_t> Arrows::if_matched(uint64_t arrow) const {
    return arrow < sent_.size() && sent_[arrow] != unmatched ? std::optional(arrow) : std::nullopt;
}

std::optional<uint64_t> Arrows::of_send(size_t location, const StoredEvent& event) const {
    const auto& arrows = ends_[location].sends[event.kind() == EventKind::send && event.is_programs_own()];
    return event.ordinal < arrows.size() ? if_matched(arrows[event.ordinal]) : std::nullopt;
}

std::optional<uint64_t> Arrows::of_receive(size_t location, const StoredEvent& event) const {
    const Ends& ends = ends_[location];
    return event.ordinal < ends.receives ? if_matched(ends.first_receive + event.ordinal) : std::nullopt;
}

} // namespace iogauge::analysis
