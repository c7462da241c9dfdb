#include "command/analysis/trace/waits.hpp"

#include "command/analysis/trace/merged_events.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace iogauge::analysis {
namespace {

using Kind = TraceEvent::Kind;

// Whom a call may wait for.
enum class Waiting : uint8_t {
    nobody,
    receiver,
    sender,
    sender_or_receiver,
    probed_sender,
    all_members,
    root,
    first_other_member, // Only the root waits.
    lower_ranks,
    some_members,
};

Waiting waiting_in(const StateType& state) {
    using enum Waiting;
    static const std::map<std::string_view, Waiting> by_name{
        {"Send", receiver},
        {"Ssend", receiver},
        {"Rsend", receiver},
        {"Recv", sender},
        {"Mrecv", sender},
        {"Sendrecv", sender},
        {"Sendrecv_replace", sender},
        {"Waitall", sender},
        {"Waitany", sender},
        {"Waitsome", sender},
        {"Wait", sender_or_receiver},
        {"Probe", probed_sender},
        {"Mprobe", probed_sender},
        {"Barrier", all_members},
        {"Allreduce", all_members},
        {"Allgather", all_members},
        {"Allgatherv", all_members},
        {"Alltoall", all_members},
        {"Reduce_scatter", all_members},
        {"Reduce_scatter_block", all_members},
        {"Alltoallv", some_members},
        {"Alltoallw", some_members},
        {"Bcast", root},
        {"Scatter", root},
        {"Scatterv", root},
        {"Reduce", first_other_member},
        {"Gather", first_other_member},
        {"Gatherv", first_other_member},
        {"Scan", lower_ranks},
        {"Exscan", lower_ranks},
    };
    constexpr std::string_view prefix = "MPI_";
    if (state.family != StateFamily::mpi || !state.name.starts_with(prefix))
        return nobody;
    const auto found = by_name.find(std::string_view(state.name).substr(prefix.size()));
    return found == by_name.end() ? nobody : found->second;
}

struct Call {
    Interval time{};
    int rank = 0;
    uint32_t state = no_index;
    uint32_t site = no_index;
};

// The time at which a rank began a send, posted a receive or entered a collective that another rank may have waited
// for.
struct Arrival {
    uint64_t time = 0;
    int rank = 0;

    bool operator==(const Arrival&) const = default;
    bool operator<(const Arrival& other) const { return std::pair(time, rank) < std::pair(other.time, other.rank); }
};

class WaitSums {
public:
    void add(WaitPattern pattern, const Call& call, Arrival awaited) {
        const uint64_t time = Interval{call.time.start, std::min(awaited.time, call.time.end)}.length();
        if (time == 0)
            return;
        Sum& sum = sums_[{call.rank, pattern, call.state, call.site}];
        ++sum.calls;
        sum.time += time;
        sum.by_awaited_rank[awaited.rank] += time;
    }

    [[nodiscard]] std::vector<Wait> longest_first(const Trace& trace) const {
        std::vector<Wait> waits;
        for (const auto& [key, sum] : sums_) {
            const auto& [rank, pattern, state, site] = key;
            const auto longest = std::max_element(sum.by_awaited_rank.begin(), sum.by_awaited_rank.end(),
                                                  [](const auto& a, const auto& b) { return a.second < b.second; });
            waits.push_back({pattern, rank, trace.states[state].name,
                             site == no_index ? std::nullopt : std::optional(trace.sites[site]), longest->first,
                             sum.calls, sum.time});
        }
        std::stable_sort(waits.begin(), waits.end(), [](const Wait& a, const Wait& b) { return a.time > b.time; });
        return waits;
    }

private:
    struct Sum {
        uint64_t calls = 0;
        uint64_t time = 0;
        std::map<int, uint64_t> by_awaited_rank;
    };
    std::map<std::tuple<int, WaitPattern, uint32_t, uint32_t>, Sum> sums_;
};

// The k-th collective call on a communicator is the same operation in every member.
class Collectives {
public:
    Collectives(const Trace& trace, std::span<const Waiting> waiting, WaitSums& sums)
        : trace_(trace), waiting_(waiting), sums_(sums) {}

    void add(uint32_t process, const Call& call, const CollectiveDetail& detail) {
        if (detail.communicator >= trace_.communicators.size())
            return;
        const Communicator& communicator = trace_.communicators[detail.communicator];
        Sequence& sequence = sequences_.try_emplace(detail.communicator, communicator).first->second;
        const auto member = sequence.members.find(process);
        if (member == sequence.members.end())
            return;
        const uint64_t number = member->second.calls++;
        if (number < sequence.finished)
            return;
        if (number - sequence.finished == sequence.open.size())
            sequence.open.emplace_back();
        sequence.open[number - sequence.finished].push_back({call, member->second.index, detail.root});
        ++sequence.open_parts;

        // If one member's trace has stopped, the others' calls would pile up.
        constexpr size_t most_open_parts = 200'000;
        while (!sequence.open.empty() && (sequence.open.front().size() == sequence.members.size() ||
                                          sequence.open_parts > most_open_parts + sequence.members.size())) {
            Operation& operation = sequence.open.front();
            if (operation.size() == sequence.members.size())
                judge(operation, communicator.first_group);
            sequence.open_parts -= operation.size();
            sequence.open.pop_front();
            ++sequence.finished;
        }
    }

private:
    struct Part {
        Call call;
        uint32_t member;
        uint32_t root;

        [[nodiscard]] Arrival arrival() const { return {call.time.start, call.rank}; }
    };
    using Operation = std::vector<Part>;

    struct Sequence {
        struct Member {
            uint32_t index = 0;
            uint64_t calls = 0;
        };

        explicit Sequence(const Communicator& communicator) {
            for (uint32_t index = 0; index < communicator.members.size(); ++index)
                if (communicator.members[index] != no_index)
                    members.try_emplace(communicator.members[index], Member{index});
        }

        std::unordered_map<uint32_t, Member> members; // by process
        std::deque<Operation> open;
        size_t open_parts = 0;
        uint64_t finished = 0;
    };

    void judge(Operation& parts, size_t first_group) {
        const uint32_t state = parts.front().call.state;
        if (waiting_[state] == Waiting::nobody ||
            std::any_of(parts.begin(), parts.end(), [&](const Part& part) { return part.call.state != state; }))
            return;
        std::sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) { return a.member < b.member; });
        if (first_group == 0)
            return judge_group(parts, parts);
        const auto second = std::partition_point(parts.begin(), parts.end(),
                                                 [&](const Part& part) { return part.member < first_group; });
        judge_group({parts.begin(), second}, {second, parts.end()});
        judge_group({second, parts.end()}, {parts.begin(), second});
    }

    void judge_group(std::span<const Part> waiters, std::span<const Part> peers) {
        if (waiters.empty() || peers.empty())
            return;
        Waiting waiting = waiting_[waiters.front().call.state];
        const auto has_root = [](const Part& part) { return part.root != no_index; };
        if ((waiting == Waiting::root || waiting == Waiting::first_other_member) &&
            std::none_of(waiters.begin(), waiters.end(), has_root))
            waiting = Waiting::some_members;

        arrivals_.clear();
        for (const Part& peer : peers)
            arrivals_.push_back(peer.arrival());
        std::sort(arrivals_.begin(), arrivals_.end());
        Arrival latest_so_far;
        for (const Part& part : waiters) {
            latest_so_far = std::max(latest_so_far, part.arrival());
            sums_.add(WaitPattern::collective, part.call,
                      waiting == Waiting::lower_ranks ? latest_so_far : awaited_by(part, waiting, peers));
        }
    }

    [[nodiscard]] Arrival awaited_by(const Part& part, Waiting waiting, std::span<const Part> peers) const {
        if (waiting == Waiting::all_members)
            return arrivals_.back();
        if (waiting == Waiting::root) {
            const auto root = std::partition_point(peers.begin(), peers.end(),
                                                   [&](const Part& peer) { return peer.member < part.root; });
            return root != peers.end() && root->member == part.root ? root->arrival() : Arrival{};
        }
        if (waiting == Waiting::first_other_member) {
            const size_t first = arrivals_.front() == part.arrival() ? 1 : 0;
            return part.root == part.member && first < arrivals_.size() ? arrivals_[first] : Arrival{};
        }
        // The members that the call needed are unknown, so the last one to arrive before the call returned is blamed.
        const auto later = std::upper_bound(arrivals_.begin(), arrivals_.end(), Arrival{part.call.time.end, INT32_MAX});
        return waiting == Waiting::some_members && later != arrivals_.begin() ? later[-1] : Arrival{};
    }

    const Trace& trace_;
    std::span<const Waiting> waiting_;
    WaitSums& sums_;
    std::unordered_map<uint32_t, Sequence> sequences_;
    std::vector<Arrival> arrivals_; // of the peers being judged, in order
};

// Takes the events in the order of their times, so it remembers only the messages that are under way.
class WaitFinder {
public:
    explicit WaitFinder(const Trace& trace) : trace_(trace), threads_(trace.locations.size()) {}

    void add(size_t location, const TraceEvent& event) {
        if (event.kind == Kind::send && event.message.arrow)
            send(location, event, *event.message.arrow);
        else if (event.kind == Kind::receive && event.message.arrow)
            receive(location, event, *event.message.arrow);
        else if (event.kind == Kind::enter && is_mpi(event) && threads_[location].depth++ == 0)
            enter(location, event);
        else if (event.kind == Kind::leave && is_mpi(event) && --threads_[location].depth == 0)
            leave(location, event);
    }

    [[nodiscard]] std::vector<Wait> finish() const { return sums_.longest_first(trace_); }

private:
    struct Thread {
        size_t depth = 0; // of MPI states
        Call call;
        Waiting waiting = Waiting::nobody;
        Arrival last_sender;
        std::optional<uint64_t> sent_arrow;
        std::vector<std::pair<uint64_t, Arrival>> late_receivers; // arrows whose receive was posted during the call
        std::optional<Call> probe;                                // the latest, until a receive follows
    };

    struct UnderWay {
        size_t location = 0;
        uint64_t sent = 0;
        std::optional<Call> awaited_in = {}; // the call that waited for this send, once it has returned
    };

    static std::vector<Waiting> waiting_by_state(const Trace& trace) {
        std::vector<Waiting> waiting;
        std::transform(trace.states.begin(), trace.states.end(), std::back_inserter(waiting), waiting_in);
        return waiting;
    }

    [[nodiscard]] bool is_mpi(const TraceEvent& event) const {
        return trace_.states[event.state].family == StateFamily::mpi;
    }

    [[nodiscard]] int rank_at(size_t location) const {
        return trace_.processes[trace_.locations[location].process].rank;
    }

    [[nodiscard]] std::optional<int> rank_of_peer(const Message& message) const {
        if (message.communicator >= trace_.communicators.size())
            return std::nullopt;
        const auto& members = trace_.communicators[message.communicator].members;
        if (message.peer_member >= members.size() || members[message.peer_member] == no_index)
            return std::nullopt;
        return trace_.processes[members[message.peer_member]].rank;
    }

    void enter(size_t location, const TraceEvent& event) {
        Thread& thread = threads_[location];
        thread.call = {{event.time, event.time}, rank_at(location), event.state};
        thread.waiting = waiting_[event.state];
    }

    void send(size_t location, const TraceEvent& event, uint64_t arrow) {
        Thread& thread = threads_[location];
        if (received_first_.erase(arrow) != 0)
            return;
        under_way_[arrow] = {location, thread.depth != 0 ? thread.call.time.start : event.time};
        if (thread.waiting == Waiting::receiver)
            thread.sent_arrow = arrow;
    }

    void receive(size_t location, const TraceEvent& event, uint64_t arrow) {
        Thread& thread = threads_[location];
        const auto found = under_way_.extract(arrow);
        Arrival sender;
        if (found) {
            sender = {found.mapped().sent, rank_at(found.mapped().location)};
            note_receiver(arrow, found.mapped(), {event.message.posted, rank_at(location)});
        } else {
            // The send has not been seen yet, so it has the same time as this receive.
            received_first_.insert(arrow);
            if (const auto rank = rank_of_peer(event.message))
                sender = {event.time, *rank};
        }
        if (const auto probe = std::exchange(thread.probe, std::nullopt); probe && sender.time <= probe->time.end)
            sums_.add(WaitPattern::late_sender, *probe, sender);
        if (thread.waiting == Waiting::sender || thread.waiting == Waiting::sender_or_receiver)
            thread.last_sender = std::max(thread.last_sender, sender);
    }

    void note_receiver(uint64_t arrow, const UnderWay& message, Arrival receiver) {
        Thread& sender = threads_[message.location];
        if (message.awaited_in) {
            if (receiver.time <= message.awaited_in->time.end)
                sums_.add(WaitPattern::late_receiver, *message.awaited_in, receiver);
        } else if (sender.waiting == Waiting::receiver || sender.waiting == Waiting::sender_or_receiver) {
            if (receiver.time > sender.call.time.start)
                sender.late_receivers.emplace_back(arrow, receiver);
        }
    }

    void leave(size_t location, const TraceEvent& event) {
        Thread& thread = threads_[location];
        Call& call = thread.call;
        call.time.end = event.time;
        call.site = event.site;
        sums_.add(WaitPattern::late_sender, call, std::exchange(thread.last_sender, {}));
        if (const auto arrow = thread.sent_arrow ? thread.sent_arrow : event.awaited_arrow) {
            if (const auto message = under_way_.find(*arrow); message != under_way_.end())
                message->second.awaited_in = call;
            for (const auto& [received, receiver] : thread.late_receivers)
                if (received == *arrow)
                    sums_.add(WaitPattern::late_receiver, call, receiver);
        }
        if (thread.waiting == Waiting::probed_sender)
            thread.probe = call;
        if (event.collective)
            collectives_.add(trace_.locations[location].process, call, *event.collective);
        thread.waiting = Waiting::nobody;
        thread.sent_arrow.reset();
        thread.late_receivers.clear();
    }

    const Trace& trace_;
    std::vector<Waiting> waiting_ = waiting_by_state(trace_);
    WaitSums sums_;
    Collectives collectives_{trace_, waiting_, sums_};
    std::vector<Thread> threads_; // by location
    std::unordered_map<uint64_t, UnderWay> under_way_;
    std::unordered_set<uint64_t> received_first_;
};

} // namespace

std::vector<Wait> find_waits(const Trace& trace) {
    WaitFinder finder(trace);
    for_each_event_by_time(trace, [&](size_t location, const TraceEvent& event) { finder.add(location, event); });
    return finder.finish();
}

} // namespace iogauge::analysis
