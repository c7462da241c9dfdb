#include "merge.hpp"

#include "command/formats/clog2/mpe_ids.hpp"

#include <cerrno>
#include <map>
#include <queue>
#include <set>

namespace iogauge::mpe {
namespace {

using namespace clog2;

// The send is synchronous, so that batches do not pile up at rank 0 before it is ready for them.
void send(MPI_Comm world, std::string_view bytes) {
    REAL(Ssend)(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, 0, world);
}

std::string receive(MPI_Comm world, int rank) {
    MPI_Status status;
    int size = 0;
    REAL(Probe)(rank, 0, world, &status);
    REAL(Get_count)(&status, MPI_BYTE, &size);
    std::string bytes(size, '\0');
    REAL(Recv)(bytes.data(), size, MPI_BYTE, rank, 0, world, MPI_STATUS_IGNORE);
    return bytes;
}

std::string_view bytes_of(const std::vector<TableEntry>& table) {
    return {reinterpret_cast<const char*>(table.data()), table.size() * sizeof(TableEntry)};
}

class Merger {
public:
    Merger(MPI_Comm world, std::ostream& out, const Contribution& own)
        : world_(world), own_(own), out_(out, own.preamble), ranks_(own.preamble.ranks) {}

    void merge() {
        for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
            add_table(ranks_[rank], rank == 0 ? std::string(bytes_of(own_.table)) : receive(world_, rank));
            const std::string batch = rank == 0 ? own_.definitions : receive(world_, rank);
            for (std::string_view rest = batch; const auto definition = take_record(rest);)
                define(*definition);
            advance(rank);
        }
        while (!due_.empty()) {
            const int rank = due_.top().second;
            due_.pop();
            write(ranks_[rank].next);
            advance(rank);
        }
        out_.finish(table_);
    }

private:
    struct Rank {
        std::vector<int32_t> ids; // the merged file's communicator ids, indexed by the rank's own ids
        std::string batch;
        std::string_view rest;
        double shift = 0;
        Record next;
    };

    void add_table(Rank& rank, const std::string& bytes) {
        for (size_t at = 0; at < bytes.size(); at += sizeof(TableEntry)) {
            TableEntry entry;
            std::memcpy(static_cast<void*>(&entry), &bytes[at], sizeof entry);
            entry.id = ids_.try_emplace(bytes.substr(at, sizeof(GlobalId)), table_.size()).first->second;
            if (entry.id == std::ssize(table_))
                table_.push_back(entry);
            rank.ids.push_back(entry.id);
        }
    }

    // Definitions come first in the file, so that a program may choose any event numbers.
    void define(Record definition, double time = 0) {
        const bool is_state = definition.type == Type::state_definition;
        const auto state = definition.as<StateDefinition>();
        const int32_t first = is_state ? state.start : definition.as<EventDefinition>().event;
        const int32_t last = is_state ? state.final : first;
        // Jumpshot treats the ids within the preamble's counts as state pairs or solo events, whatever the definitions
        // say. The counts are therefore cleared if a definition does not follow MPE's numbering.
        const auto is_for_pairs = [](int32_t event) { return event >= 0 && event < first_user_solo_event; };
        if (is_state ? first % 2 != 0 || last - 1 != first || !is_for_pairs(first) : is_for_pairs(first)) {
            Preamble& preamble = out_.preamble;
            preamble.library_states = preamble.user_states = preamble.library_solo_events = preamble.user_solo_events =
                0;
        }
        defined_.insert({first, last});
        definition.time = time;
        if (written_.emplace(definition.body.data(), definition.body.size()).second)
            out_.add(definition);
    }

    // Jumpshot fails on an event that nothing defines.
    void define_if_unknown(int32_t event, double time) {
        if (defined_.contains(event))
            return;
        const int32_t start = event & ~1;
        const bool is_paired = event >= 0 && event < first_user_solo_event && !defined_.contains(event ^ 1);
        const std::string name = (is_paired ? "state " : "event ") + std::to_string(is_paired ? start : event);
        define(is_paired
                   ? Record::of(0, {}, StateDefinition{start / 2, start, start + 1, 0, colour_of(name), {name}, {}})
                   : Record::of(0, {}, EventDefinition{event, 0, colour_of(name), {name}, {}}),
               time);
    }

    void write(const Record& record) {
        if (record.is_event())
            define_if_unknown(record.as<BareEvent>().event, record.time);
        // A communicator that was merged with spawned processes is larger than the world.
        if (record.type == Type::membership)
            out_.preamble.ranks = std::max(out_.preamble.ranks, record.as<Membership>().rank + 1);
        out_.preamble.threads = std::max(out_.preamble.threads, record.place.thread + 1);
        out_.add(record);
    }

    void advance(int number) {
        Rank& rank = ranks_[number];
        std::optional<Record> record;
        while (!(record = take_record(rank.rest))) {
            rank.batch = number == 0 ? own_.records.next_batch() : receive(world_, number);
            rank.rest = rank.batch;
            if (rank.batch.empty())
                return;
        }
        translate(rank, *record);
        record->time = std::max(record->time + rank.shift, rank.next.time);
        rank.next = *record;
        due_.emplace(record->time, number);
    }

    static void translate(Rank& rank, Record& record) {
        const auto id_of = [&](int32_t own) { return own >= 0 && own < std::ssize(rank.ids) ? rank.ids[own] : own; };
        record.place.communicator = id_of(record.place.communicator);
        if (record.type == Type::time_shift) {
            rank.shift = record.as<TimeShift>().seconds;
            record.set(TimeShift{-rank.shift});
        } else if (record.type == Type::message) {
            auto end = record.as<MessageEnd>();
            end.peer_communicator = id_of(end.peer_communicator);
            record.set(end);
        } else if (record.type == Type::membership) {
            auto member = record.as<Membership>();
            member.communicator = id_of(member.communicator);
            record.set(member);
        }
    }

    using Due = std::pair<double, int>; // a time and a rank

    MPI_Comm world_;
    const Contribution& own_;
    BlockWriter out_;
    std::vector<Rank> ranks_;
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
    std::vector<TableEntry> table_;
    std::map<std::string, int32_t> ids_; // by global id
    std::set<int32_t> defined_;          // events
    std::set<std::string> written_;      // definitions
};

} // namespace

bool merge_logs(MPI_Comm world, const std::string& path, const Contribution& own) {
    int rank = 0;
    int is_whole = 1;
    REAL(Comm_rank)(world, &rank);
    own.records.close(own.table);
    if (rank == 0) {
        // Rank 0 receives the other ranks' records even if it cannot write the file, because those ranks block until it
        // does.
        std::ofstream out(path, std::ios::binary);
        const int opening_error = out ? 0 : errno;
        Merger(world, out, own).merge();
        out.close();
        is_whole = out.good();
        if (!out)
            std::fprintf(stderr, "MPE: cannot write '%s': %s\n", path.c_str(),
                         std::strerror(opening_error != 0 ? opening_error : errno));
    } else {
        send(world, bytes_of(own.table));
        send(world, own.definitions);
        for (std::string batch; !(batch = own.records.next_batch()).empty();)
            send(world, batch);
        send(world, {});
    }
    is_whole &= !own.records.has_lost_records;
    REAL(Allreduce)(MPI_IN_PLACE, &is_whole, 1, MPI_INT, MPI_MIN, world);
    return is_whole != 0;
}

void write_host_names(MPI_Comm world, const std::string& path) {
    int rank = 0;
    int ranks = 0;
    int size = 0;
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    REAL(Comm_rank)(world, &rank);
    REAL(Comm_size)(world, &ranks);
    REAL(Get_processor_name)(name, &size);
    if (rank != 0)
        return send(world, name);
    std::ofstream out(path);
    for (int peer = 0; peer < ranks; ++peer)
        out << "Rank " << std::to_string(peer) << " : " << (peer == 0 ? name : receive(world, peer)) << '\n';
    if (!out.flush())
        std::fprintf(stderr, "MPE: cannot write '%s'\n", path.c_str());
}

} // namespace iogauge::mpe
