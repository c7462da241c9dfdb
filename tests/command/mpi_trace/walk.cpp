#include "command/mpi_trace/walk.hpp"

#include <stdexcept>

namespace iogauge::test {
namespace {

using analysis::no_index;
using analysis::TraceEvent;
using Kind = TraceEvent::Kind;

void require(bool holds, const char* rule) {
    if (!holds)
        throw std::logic_error(std::string("the trace breaks a rule: ") + rule);
}

struct End {
    int rank;
    TraceEvent event;
};

void check_indices(const analysis::Trace& trace, const TraceEvent& event) {
    const auto is_in = [](uint32_t index, const auto& all) { return index == no_index || index < all.size(); };
    require(is_in(event.site, trace.sites) && (!event.io || is_in(event.io->file, trace.files)), "indices are valid");
    if (event.collective)
        require(is_in(event.collective->root, trace.communicators.at(event.collective->communicator).members),
                "a root is a member");
    if (event.kind == Kind::send || event.kind == Kind::receive)
        require(std::max(event.message.own_member, event.message.peer_member) <
                    trace.communicators.at(event.message.communicator).members.size(),
                "a message is between members");
}

void add_bytes(ByDirection<uint64_t>& bytes, const TraceEvent& event) {
    for (const Direction direction : directions)
        bytes[direction] += event.other_bytes[direction] + (event.collective ? event.collective->bytes[direction] : 0);
    if (event.io && event.io->layer == IoLayer::mpiio)
        bytes[event.io->operation == IoOperation::read ? reading : writing] += event.io->bytes;
    bytes[event.kind == Kind::send ? writing : reading] += event.message.bytes;
}

void check_agreement(const analysis::Trace& trace, const End& send, const End& receive) {
    const analysis::Message& sent = send.event.message;
    const analysis::Message& received = receive.event.message;
    require(sent.bytes == received.bytes && sent.tag == received.tag, "an arrow's ends have one size and tag");
    require(sent.communicator == received.communicator && sent.own_member == received.peer_member &&
                sent.peer_member == received.own_member,
            "an arrow's ends name each other");
    const auto& members = trace.communicators[sent.communicator].members;
    require(trace.processes.at(members[sent.own_member]).rank == send.rank &&
                trace.processes.at(members[sent.peer_member]).rank == receive.rank,
            "the members are the processes that sent and received");
}

} // namespace

Walk::Walk(const analysis::Trace& trace, bool is_damaged) {
    std::vector<std::pair<uint64_t, End>> sends;
    std::map<uint64_t, End> receives;
    for (size_t location = 0; location < trace.locations.size(); ++location) {
        const int rank = trace.processes.at(trace.locations[location].process).rank;
        std::vector<TraceEvent> open;
        uint64_t latest = 0;
        for (const auto stream = trace.events_of(location); const TraceEvent* event = stream->next();) {
            require(event->time >= latest && event->time <= trace.end, "times never fall, nor pass the end");
            times.push_back(latest = event->time);
            check_indices(trace, *event);
            add_bytes(mpi_bytes[rank], *event);
            if (event->kind == Kind::enter) {
                open.push_back(*event);
            } else if (event->kind == Kind::leave) {
                require(!open.empty() && open.back().state == event->state, "states nest");
                calls.push_back({rank, trace.states.at(event->state).name, open.back().time, *event});
                open.pop_back();
            } else if (const auto arrow = event->message.arrow; !arrow) {
                loose_ends += event->kind != Kind::moment;
            } else if (event->kind == Kind::send) {
                sends.emplace_back(*arrow, End{rank, *event});
            } else {
                require(receives.emplace(*arrow, End{rank, *event}).second, "an arrow has one receive");
            }
        }
        require(open.empty(), "every state is left");
    }
    for (const auto& [arrow, send] : sends) {
        const auto found = receives.extract(arrow);
        require(!found.empty(), "an arrow has one send, and a receive");
        const End& receive = found.mapped();
        require(receive.event.time >= send.event.time, "no arrow points backwards");
        if (!is_damaged)
            check_agreement(trace, send, receive);
        const analysis::Message& message = send.event.message;
        arrows.push_back({send.rank, receive.rank, message.tag, message.bytes, message.communicator, send.event.time,
                          receive.event.time});
    }
    require(receives.empty(), "an arrow has a send");
}

std::vector<WalkedCall> Walk::calls_of(int rank, const std::string& name) const {
    std::vector<WalkedCall> found;
    for (const WalkedCall& call : calls)
        if (call.rank == rank && call.name == name)
            found.push_back(call);
    return found;
}

} // namespace iogauge::test
