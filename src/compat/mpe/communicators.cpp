#include "communicators.hpp"

#include "core/base/hash.hpp"

#include <numeric>
#include <unistd.h>

namespace iogauge::mpe {
namespace {

using clog2::Membership;
using clog2::TableEntry;

// SplitMix64's finaliser.
uint64_t mixed(uint64_t hash, uint64_t value) {
    hash += hash_multiplier * (value + 1);
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

// Hashes the world ranks of the group's members, in order.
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

std::optional<CommPlace> Communicators::find(MPI_Comm comm) const {
    if ((comm == MPI_COMM_WORLD || comm == MPI_COMM_NULL) && !places_.empty())
        return places_.front();
    void* index = nullptr;
    int found = 0;
    REAL(Comm_get_attr)(comm, key_, &index, &found);
    return found != 0 ? std::optional(places_[reinterpret_cast<size_t>(index)]) : std::nullopt;
}

CommPlace Communicators::add(MPI_Comm comm, bool is_new, std::vector<Membership>& memberships) {
    int is_inter = 0;
    CommPlace comm_place;
    REAL(Comm_test_inter)(comm, &is_inter);
    REAL(Comm_rank)(comm, &comm_place.rank);
    const uint64_t own = hash_of_group(comm, false);
    const uint64_t peers = is_inter != 0 ? hash_of_group(comm, true) : own;
    // Communicators with the same members are created by the same processes in the same order, so a count tells them
    // apart consistently.
    const uint64_t members = mixed(std::min(own, peers), std::max(own, peers));
    const uint64_t hash = mixed(members, is_new ? ++made_[members] : 0);
    const auto join = [&](Membership::Kind kind, int32_t id, int32_t rank) {
        memberships.push_back({kind, id, rank, world_rank, table[id].global_id});
    };
    if (is_inter != 0) {
        // As in MPE, each side of an intercommunicator has its own id for the intercommunicator as a whole.
        comm_place.communicator = id_of(mixed(mixed(hash, own), 0), TableEntry::inter);
        comm_place.group = id_of(mixed(hash, own), TableEntry::intra);
        comm_place.peer_group = id_of(mixed(hash, peers), TableEntry::remote);
        join(Membership::inter, comm_place.communicator, comm_place.rank);
        join(Membership::local, comm_place.group, comm_place.rank);
        join(Membership::remote, comm_place.peer_group, -1);
    } else {
        comm_place.communicator = comm_place.group = comm_place.peer_group = id_of(hash, TableEntry::intra);
        if (comm == MPI_COMM_SELF)
            gethostname(table[comm_place.group].global_id.host, sizeof(clog2::GlobalId::host) - 1);
        join(comm == MPI_COMM_WORLD  ? Membership::world
             : comm == MPI_COMM_SELF ? Membership::self
                                     : Membership::intra,
             comm_place.group, comm_place.rank);
    }
    REAL(Comm_set_attr)(comm, key_, reinterpret_cast<void*>(places_.size()));
    return places_.emplace_back(comm_place);
}

} // namespace iogauge::mpe
