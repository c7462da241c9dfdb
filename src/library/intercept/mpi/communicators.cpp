#include "library/intercept/mpi/communicators.hpp"

#include "core/base/hash.hpp"
#include "core/recording/mpi_trace.hpp"
#include "library/intercept/mpi/call.hpp"

#include <climits>

namespace iogauge::intercept::mpi {
namespace {

using recording::CommunicatorRecord;
using runtime::mpi_arena;

// Threads that race to fill one in store the same name.
struct Named {
    uint64_t name = 0;          // 0 until it is known
    uint32_t number = 0;        // 0 until it is recorded
    uint32_t derived_count = 0; // how many calls have made communicators from it
    uint16_t maker = 0;
    CommunicatorRecord::Origin origin = CommunicatorRecord::unseen;
};

constinit HandleMap<Named> names;
// Counts the communicators that have no single parent, by the hash of their members and context.
constinit HandleMap<uint32_t> times_made;
constinit uint32_t last_number = 0;

// Never 0.
uint64_t mix(uint64_t hash, uint64_t value) {
    for (const uint64_t part : {value, hash >> 32}) {
        hash = (hash ^ part) * hash_multiplier + 1;
        hash ^= hash >> 29;
    }
    return hash | 1;
}

uint64_t hash_of_group(Handle comm, bool remote, int members) {
    constexpr int batch = 256;
    int ranks[batch];
    uint64_t hash = 1;
    for (int first = 0; first < members; first += batch) {
        const int count = std::min(batch, members - first);
        back_end.world_ranks(comm, remote, first, count, ranks);
        for (const int rank : std::span(ranks, static_cast<size_t>(count)))
            hash = mix(hash, static_cast<uint32_t>(rank));
    }
    return hash;
}

// Hashes the first `most` members of each group. Both sides of an intercommunicator get the same hash.
uint64_t hash_of_members(Handle comm, int most = INT_MAX) {
    const CommunicatorShape shape = shape_of(comm);
    const uint64_t local = hash_of_group(comm, false, std::min(shape.size, most));
    const uint64_t remote = shape.is_inter ? hash_of_group(comm, true, std::min(shape.peers, most)) : 0;
    return mix(std::max(local, remote), std::min(local, remote));
}

// Null when out of memory.
Named* named(Handle comm) {
    Named* known = names.find_or_add(key_of(comm), mpi_arena);
    if (known && load(known->name) == 0) {
        known->origin = comm == back_end.world  ? CommunicatorRecord::world
                        : comm == back_end.self ? CommunicatorRecord::self
                                                : CommunicatorRecord::unseen;
        store(known->name, mix(comm == back_end.world ? 0 : hash_of_members(comm), known->origin));
    }
    return known;
}

uint32_t leader_of(Handle comm, bool remote) {
    int rank = 0;
    back_end.world_ranks(comm, remote, 0, 1, &rank);
    return static_cast<uint32_t>(rank);
}

IOGAUGE_COLD uint32_t record(Handle comm, Named& known) {
    recording::Store& recording = monitor.process.store;
    if (load(recording.header().trace_stop_ticks) != 0 || load(last_number) >= recording::most_files)
        return 0;
    const uint32_t number = fetch_add(last_number, 1) + 1;
    auto* stored = recording.append<CommunicatorRecord>(recording::Kind::communicator, 0, number);
    if (!stored)
        return 0;
    const CommunicatorShape shape = shape_of(comm);
    *stored = {.name = known.name,
               .rank = static_cast<uint32_t>(shape.rank),
               .remote_size = static_cast<uint32_t>(shape.is_inter ? shape.peers : 0),
               .maker = known.maker,
               .origin = known.origin,
               .in_second_group = shape.is_inter && leader_of(comm, false) > leader_of(comm, true),
               .size = 0};
    store(stored->size, static_cast<uint32_t>(shape.size));
    store(known.number, number);
    return number;
}

bool make_traced(Call& call) {
    return call.make() && call.history && call.history->is_traced();
}

// `alike` is a communicator with the same members as `comm`, and is queried in its place.
void give_name(const Call& call, Handle comm, Handle alike, uint64_t name) {
    if (Named* known = names.find_or_add(key_of(comm), mpi_arena)) {
        *known = {.name = name, .maker = static_cast<uint16_t>(call.function), .origin = CommunicatorRecord::made};
        record(alike, *known);
    }
}

// Every member of `parent` must call this, even one that gets no new communicator, so that their counts agree.
uint64_t next_derived_name(Handle parent) {
    Named* known = named(parent);
    return known ? mix(known->name, fetch_add(known->derived_count, 1)) : 0;
}

// Only the new communicator's members make this call, so the name is built from the member list and from how often that
// list has been used.
void name_by_members(const Call& call, Handle comm, uint64_t context) {
    const uint64_t key = mix(context, hash_of_members(comm));
    if (uint32_t* earlier = times_made.find_or_add(key, mpi_arena))
        give_name(call, comm, comm, mix(key, fetch_add(*earlier, 1)));
}

} // namespace

uint32_t number_of(Handle comm) {
    Named* known = named(comm);
    if (!known)
        return 0;
    const uint32_t number = load(known->number);
    return number != 0 ? number : record(comm, *known);
}

void forget_name(Handle comm) {
    if (Named* known = names.find(key_of(comm)))
        *known = {};
}

// This queries the parent, because the new communicator is not ready yet after MPI_Comm_idup.
void duplicate(Call& call, Handle parent, Handles made) {
    if (make_traced(call))
        give_name(call, made[0], parent, next_derived_name(parent));
}

void divide(Call& call, Handle parent, Handles made) {
    if (!make_traced(call))
        return;
    const uint64_t common_name = next_derived_name(parent);
    // The new communicators have no member in common, so the first member of each identifies it.
    if (made[0] != back_end.comm_null)
        give_name(call, made[0], made[0], mix(common_name, hash_of_members(made[0], 1)));
}

void create_from_group(Call& call, Handle parent, int tag, Handles made) {
    if (const Named* known = make_traced(call) && made[0] != back_end.comm_null ? named(parent) : nullptr)
        name_by_members(call, made[0], mix(known->name, static_cast<uint32_t>(tag)));
}

// The tag is left out, since only the leaders need to give it.
void join_groups(Call& call, Handles made) {
    if (make_traced(call) && made[0] != back_end.comm_null)
        name_by_members(call, made[0], 0);
}

} // namespace iogauge::intercept::mpi
