#include "communicators.hpp"

#include <numeric>
#include <unistd.h>

namespace iogauge::mpe {
namespace {

using clog2::Membership;
using clog2::TableEntry;

// SplitMix64's finaliser.
uint64_t mixed(uint64_t hash, uint64_t value) {
    hash += 0x9e3779b97f4a7c15 * (value + 1);
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

// Of its members' world ranks, in order.
uint64_t hash_of_group(MPI_Comm comm, bool remote) {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    (remote ? REAL(Comm_remote_group) : REAL(Comm_group))(comm, &group);
    REAL(Comm_group)(MPI_COMM_WORLD, &world);
    int size = 0;
    REAL(Group_size)(group, &size);
    std::vector<int> ranks(size);
    std::vector<int> world_ranks(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    REAL(Group_translate_ranks)(group, size, ranks.data(), world, world_ranks.data());
    REAL(Group_free)(&group);
    REAL(Group_free)(&world);
    return std::accumulate(world_ranks.begin(), world_ranks.end(), uint64_t{0}, mixed);
}

} // namespace

Communicators::Communicators() {
    REAL(Comm_rank)(MPI_COMM_WORLD, &world_rank);
    REAL(Comm_create_keyval)(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key_, nullptr);
}

int32_t Communicators::id_of(uint64_t hash, TableEntry::Kind kind) {
    const auto [known, is_new] = ids_.try_emplace(hash, table.size());
    if (is_new)
        table.push_back(
            {{static_cast<int32_t>(hash & INT32_MAX), static_cast<double>(hash >> 31)}, known->second, kind});
    return known->second;
}

std::optional<Seat> Communicators::find(MPI_Comm comm) const {
    if ((comm == MPI_COMM_WORLD || comm == MPI_COMM_NULL) && !seats_.empty())
        return seats_.front();
    void* index = nullptr;
    int found = 0;
    REAL(Comm_get_attr)(comm, key_, &index, &found);
    return found != 0 ? std::optional(seats_[reinterpret_cast<size_t>(index)]) : std::nullopt;
}

Seat Communicators::add(MPI_Comm comm, bool is_new, std::vector<Membership>& memberships) {
    int is_inter = 0;
    Seat seat;
    REAL(Comm_test_inter)(comm, &is_inter);
    REAL(Comm_rank)(comm, &seat.rank);
    const uint64_t own = hash_of_group(comm, false);
    const uint64_t peers = is_inter != 0 ? hash_of_group(comm, true) : own;
    // Those with the same members are made by the same processes, and so in the same order.
    const uint64_t members = mixed(std::min(own, peers), std::max(own, peers));
    const uint64_t hash = mixed(members, is_new ? ++made_[members] : 0);
    const auto join = [&](Membership::Kind kind, int32_t id, int32_t rank) {
        memberships.push_back({kind, id, rank, world_rank, table[id].global_id});
    };
    if (is_inter != 0) {
        // As in MPE, each side has an id of its own for the whole.
        seat.communicator = id_of(mixed(mixed(hash, own), 0), TableEntry::inter);
        seat.group = id_of(mixed(hash, own), TableEntry::intra);
        seat.peer_group = id_of(mixed(hash, peers), TableEntry::remote);
        join(Membership::inter, seat.communicator, seat.rank);
        join(Membership::local, seat.group, seat.rank);
        join(Membership::remote, seat.peer_group, -1);
    } else {
        seat.communicator = seat.group = seat.peer_group = id_of(hash, TableEntry::intra);
        if (comm == MPI_COMM_SELF)
            gethostname(table[seat.group].global_id.host, sizeof(clog2::GlobalId::host) - 1);
        join(comm == MPI_COMM_WORLD  ? Membership::world
             : comm == MPI_COMM_SELF ? Membership::self
                                     : Membership::intra,
             seat.group, seat.rank);
    }
    REAL(Comm_set_attr)(comm, key_, reinterpret_cast<void*>(seats_.size()));
    return seats_.emplace_back(seat);
}

} // namespace iogauge::mpe
