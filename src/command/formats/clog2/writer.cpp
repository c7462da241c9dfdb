#include "command/analysis/trace/communicator_table.hpp"
#include "command/analysis/trace/merged_events.hpp"
#include "command/formats/clog2/clog2.hpp"
#include "command/formats/clog2/lanes.hpp"
#include "command/formats/clog2/mpe_ids.hpp"
#include "command/formats/clog2/state_writer.hpp"
#include "command/formats/note_count.hpp"

namespace iogauge::formats {
namespace clog2 {
namespace {

using analysis::no_index;
using analysis::Trace;
using analysis::TraceEvent;
using Kind = TraceEvent::Kind;

double seconds(uint64_t ns) {
    return static_cast<double>(ns) / 1e9;
}

bool is_message(const TraceEvent& event) {
    return event.kind == Kind::send || event.kind == Kind::receive;
}

// States are logged on MPI_COMM_WORLD, while messages and collectives are logged on their own communicators.
class TraceWriter {
public:
    TraceWriter(std::ostream& out, const Trace& trace) : trace_(trace), out_(out, {}), states_(trace, out_) {}

    Losses write() {
        place_locations();
        for_each_event_by_time(trace_, [&](size_t location, const TraceEvent& event) { survey(location, event); });
        lanes_.finish_survey();
        write_ranks();
        write_communicators();
        states_.write_definitions();
        write_library_event();
        for_each_event_by_time(trace_, [&](size_t location, const TraceEvent& event) { write(location, event); });
        out_.finish(table_);
        return losses();
    }

private:
    [[nodiscard]] int32_t rank_of(uint32_t process) const { return std::max(trace_.processes.at(process).rank, 0); }

    // CLOG2 knows ranks and threads only, so a rank's processes become its threads.
    void place_locations() {
        std::map<int32_t, int32_t> threads;
        for (const analysis::Location& location : trace_.locations) {
            const int32_t rank = rank_of(location.process);
            places_.push_back({world_id, rank, threads[rank]++});
            out_.preamble.threads = std::max(out_.preamble.threads, threads[rank]);
        }
        for (uint32_t process = 0; process < trace_.processes.size(); ++process)
            first_processes_.try_emplace(rank_of(process), &trace_.processes[process]);
    }

    [[nodiscard]] bool can_hold(size_t location, const analysis::Message& message) const {
        if (message.communicator >= trace_.communicators.size())
            return false;
        const std::vector<uint32_t>& members = trace_.communicators[message.communicator].members;
        return message.own_member < members.size() && message.peer_member < members.size() &&
               members[message.own_member] != no_index &&
               rank_of(members[message.own_member]) == places_[location].rank;
    }

    void survey(size_t location, const TraceEvent& event) {
        if (!is_message(event)) {
            states_.survey(location, event);
        } else if (can_hold(location, event.message)) {
            lanes_.survey(event);
            has_arrows_ |= event.message.arrow.has_value();
        }
    }

    int32_t new_communicator(std::string_view host = {}) {
        TableEntry& entry = table_.emplace_back();
        entry.id = static_cast<int32_t>(table_.size() - 1);
        entry.global_id.random = entry.id + 1;
        host.copy(entry.global_id.host, sizeof entry.global_id.host - 1);
        return entry.id;
    }

    void join(double time, Membership::Kind kind, int32_t id, int32_t rank, int32_t world_rank) {
        out_.preamble.ranks = std::max(out_.preamble.ranks, std::min(rank, INT32_MAX - 1) + 1);
        out_.add(
            Record::of(time, {world_id, world_rank}, Membership{kind, id, rank, world_rank, table_[id].global_id}));
    }

    void write_ranks() {
        static const analysis::TraceProcess nameless;
        // Definitions are logged as rank 0, so that rank must exist even if the trace lacks it.
        first_processes_.try_emplace(0, &nameless);
        new_communicator(first_processes_[0]->host);
        for (const auto& [rank, process] : first_processes_) {
            join(0, Membership::world, world_id, rank, rank);
            join(0, Membership::self, new_communicator(process->host), 0, rank);
            out_.add(Record::of(0, {world_id, rank}, TimeShift{static_cast<double>(process->clock_shift) / -1e9}));
        }
        // These constants have MPICH's values. No other record refers to them.
        for (const auto& [name, value] : {std::pair{"MPI_PROC_NULL", -1}, {"MPI_ANY_SOURCE", -2}, {"MPI_ANY_TAG", -1}})
            out_.add(Record::of(0, {}, Constant{.value = value, .name = {name}}));
    }

    [[nodiscard]] bool is_like_the_world(const std::vector<uint32_t>& members) const {
        for (size_t member = 0; member < members.size(); ++member)
            if (members[member] != no_index && rank_of(members[member]) != static_cast<int64_t>(member))
                return false;
        return std::ssize(members) > first_processes_.rbegin()->first;
    }

    void write_communicators() {
        bool has_world = false;
        for (const analysis::Communicator& communicator : trace_.communicators) {
            const std::vector<uint32_t>& members = communicator.members;
            const bool is_world = !has_world && communicator.first_group == 0 && is_like_the_world(members);
            const int32_t id = is_world ? world_id : new_communicator();
            for (size_t member = 0; member < members.size(); ++member) {
                if (members[member] == no_index)
                    continue;
                members_.try_emplace(uint64_t{ids_.size()} << 32 | members[member], member);
                if (!is_world)
                    join(0, Membership::intra, id, static_cast<int32_t>(member), rank_of(members[member]));
            }
            out_.preamble.ranks = std::max(out_.preamble.ranks, static_cast<int32_t>(members.size()));
            intercommunicators_ += communicator.first_group != 0;
            has_world |= is_world;
            ids_.push_back(id);
        }
    }

    // Jumpshot refuses a file in which there is nothing to draw.
    void write_library_event() {
        const std::string name = library_event_name(communicator_made_event);
        out_.preamble.library_solo_events = 1;
        out_.add(Record::of(0, {}, EventDefinition{communicator_made_event, 0, {"red"}, {name}, {}}));
        if (!states_.has_any() && !has_arrows_)
            out_.add(Record::of(0, {}, BareEvent{communicator_made_event}));
    }

    void write(size_t location, const TraceEvent& event) {
        const double time = seconds(event.time);
        if (is_message(event))
            return write_message(location, time, event);
        if (event.site < trace_.sites.size()) {
            const analysis::SourceLine& site = trace_.sites[event.site];
            constexpr size_t longest = decltype(SourceLocation::file)::longest;
            const auto file = std::string_view(site.file).substr(analysis::excess(site.file.size(), longest));
            const SourceLocation line{static_cast<int32_t>(event.site + 1), static_cast<int32_t>(site.line), file};
            out_.add(Record::of(time, places_[location], line));
        }
        other_bytes_ += event.other_bytes[reading] + event.other_bytes[writing] != 0;
        if (event.collective)
            write_collective(location, time, *event.collective);
        states_.write(location, places_[location], time, event);
    }

    int32_t size_field(uint64_t bytes) {
        oversized_ += bytes > INT32_MAX;
        return static_cast<int32_t>(std::min<uint64_t>(bytes, INT32_MAX));
    }

    void write_collective(size_t location, double time, const analysis::CollectiveDetail& call) {
        const auto member = members_.find(uint64_t{call.communicator} << 32 | trace_.locations[location].process);
        if (member == members_.end())
            return;
        const Place place{ids_[call.communicator], member->second, places_[location].thread};
        out_.add(
            Record::of(time, place, Collective{0, static_cast<int32_t>(call.root), size_field(call.bytes[writing])}));
    }

    int32_t lane_id(double time, const analysis::Message& message, uint32_t lane, int32_t world_rank) {
        if (lane == 0)
            return ids_[message.communicator];
        const auto [known, is_new] = lane_ids_.try_emplace({message.communicator, lane});
        if (is_new)
            known->second = new_communicator();
        if (lane_members_.emplace(known->second, message.own_member).second)
            join(time, Membership::intra, known->second, static_cast<int32_t>(message.own_member), world_rank);
        return known->second;
    }

    void write_message(size_t location, double time, const TraceEvent& event) {
        const analysis::Message& message = event.message;
        if (!can_hold(location, message)) {
            ++unknown_communicator_ends_;
            return;
        }
        lone_ends_ += !message.arrow;
        const int32_t id = lane_id(time, message, lanes_.lane_of(event), places_[location].rank);
        out_.add(
            Record::of(time, {id, static_cast<int32_t>(message.own_member), places_[location].thread},
                       MessageEnd{event.kind == Kind::send ? MessageEnd::send : MessageEnd::receive, id,
                                  static_cast<int32_t>(message.peer_member), message.tag, size_field(message.bytes)}));
    }

    [[nodiscard]] Losses losses() const {
        Losses losses;
        if (!trace_.command.empty() || trace_.start_realtime_ns != 0)
            losses.emplace_back("CLOG2 has no place for the command, the date, process ids or communicators' names");
        if (!trace_.sites.empty())
            losses.emplace_back("of a call's site, CLOG2 holds the line and the last 39 bytes of the file's name");
        if (std::ranges::count(trace_.communicators, analysis::programs_own_messages, &analysis::Communicator::name) !=
            0)
            losses.emplace_back(
                "CLOG2 does not tell the program's own messages from MPI's, so a report on it adds them "
                "to MPI's totals");
        const auto is_first = [&](const analysis::TraceProcess& process) {
            return first_processes_.at(std::max(process.rank, 0)) == &process;
        };
        note_count(losses,
                   trace_.processes.size() - std::count_if(trace_.processes.begin(), trace_.processes.end(), is_first),
                   "processes that appear as further threads of their rank, since CLOG2 has one process a rank");
        states_.add_losses(losses);
        note_count(losses, oversized_,
                   "sends, receives and collectives whose size was cut to CLOG2's 2147483647 bytes");
        note_count(losses, other_bytes_,
                   "MPI calls, such as one-sided ones, whose bytes are in no message and are left out");
        note_count(losses, intercommunicators_, "intercommunicators that appear as one group of both sides");
        note_count(
            losses, lanes_.diverted,
            "messages that appear in a duplicate of their communicator, since they overtook others with their tag");
        note_count(losses, lanes_.misjoined,
                   "messages whose arrows will be joined wrongly, since too many overtook at once");
        note_count(losses, lone_ends_,
                   "sends and receives that lack their other end, and appear in a duplicate of their communicator");
        note_count(losses, unknown_communicator_ends_,
                   "sends and receives that are left out, since their communicator is unknown");
        return losses;
    }

    const Trace& trace_;
    BlockWriter out_;
    StateWriter states_;
    Lanes lanes_;
    std::vector<Place> places_;                                        // by location
    std::map<int32_t, const analysis::TraceProcess*> first_processes_; // by rank
    std::vector<TableEntry> table_;
    std::vector<int32_t> ids_;                      // by communicator
    std::unordered_map<uint64_t, int32_t> members_; // by communicator and process
    std::map<std::pair<uint32_t, uint32_t>, int32_t> lane_ids_;
    std::set<std::pair<int32_t, uint32_t>> lane_members_;
    bool has_arrows_ = false;
    uint64_t intercommunicators_ = 0;
    uint64_t oversized_ = 0;
    uint64_t other_bytes_ = 0;
    uint64_t lone_ends_ = 0;
    uint64_t unknown_communicator_ends_ = 0;
};

} // namespace
} // namespace clog2

Losses write_clog2(std::ostream& out, const analysis::Trace& trace) {
    if (out.tellp() < 0)
        throw std::runtime_error("CLOG2 cannot be written to a pipe or terminal; name a file with -o");
    return clog2::TraceWriter(out, trace).write();
}

} // namespace iogauge::formats
