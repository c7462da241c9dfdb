#include "library/intercept/mpi/arguments.hpp"

#include "library/intercept/mpi/communicators.hpp"

#include <bit>

namespace iogauge::intercept::mpi {
namespace {

using runtime::mpi_arena;

// A value that is fetched from MPI on first use. Threads that race to fetch it store the same value.
template <class T>
struct Cached {
    T value{};
    bool known = false;

    T get(T (*ask)(Handle), Handle comm) {
        if (!load(known)) {
            value = ask(comm);
            store(known, true);
        }
        return value;
    }
};

struct Communicator {
    Cached<CommunicatorShape> shape;
    Cached<Neighbours> neighbours;
    uint32_t times_freed = 0;
    HandleMap<uint64_t>* world_ranks = nullptr; // each value holds a Translation
};

struct Translation {
    uint32_t generation; // `times_freed` plus 1, when it was made
    int32_t world_rank;
};

constinit HandleMap<Communicator> communicators;

uint64_t* translation_of(Communicator& comm, int peer) {
    if (!load(comm.world_ranks))
        replace_if(comm.world_ranks, nullptr, mpi_arena.make<HandleMap<uint64_t>>());
    HandleMap<uint64_t>* ranks = load(comm.world_ranks);
    return ranks ? ranks->find_or_add(static_cast<uint64_t>(peer), mpi_arena) : nullptr;
}

} // namespace

constinit HandleMap<uint64_t> type_sizes;

uint64_t learn_type_size(Handle type) {
    const uint64_t size = back_end.type_size(type);
    if (uint64_t* entry = type_sizes.find_or_add(key_of(type), mpi_arena))
        store(*entry, size + 1);
    return size;
}

uint64_t Blocks::bytes_of(int index) const {
    return Buffer{counts_.address != 0 ? counts_[index] : count_, types_ ? types_[index] : type_}.bytes();
}

uint64_t Blocks::bytes_of_first(int blocks, uint64_t absent) const {
    if (counts_.address == 0)
        return Buffer{count_ * (blocks - std::popcount(absent)), type_}.bytes();
    uint64_t bytes = 0;
    for (int index = 0; index < blocks; ++index, absent /= 2)
        bytes += absent % 2 == 0 ? bytes_of(index) : 0;
    return bytes;
}

CommunicatorShape shape_of(Handle comm) {
    Communicator* known = communicators.find_or_add(key_of(comm), mpi_arena);
    return known ? known->shape.get(back_end.shape, comm) : back_end.shape(comm);
}

Neighbours neighbours_of(Handle comm) {
    Communicator* known = communicators.find_or_add(key_of(comm), mpi_arena);
    return known ? known->neighbours.get(back_end.neighbours, comm) : back_end.neighbours(comm);
}

int translate_rank(Handle comm, int peer) {
    Communicator* known = communicators.find_or_add(key_of(comm), mpi_arena);
    uint64_t* entry = known ? translation_of(*known, peer) : nullptr;
    if (!entry)
        return back_end.world_rank(comm, peer);
    const uint32_t generation = load(known->times_freed) + 1;
    auto translation = std::bit_cast<Translation>(load(*entry));
    if (translation.generation != generation) {
        translation = {generation, back_end.world_rank(comm, peer)};
        store(*entry, std::bit_cast<uint64_t>(translation));
    }
    return translation.world_rank;
}

void forget_type(Handles freed) {
    if (uint64_t* entry = has_back_end() && freed ? type_sizes.find(key_of(freed[0])) : nullptr)
        store(*entry, 0);
}

void forget_communicator(Handles freed) {
    if (!has_back_end() || !freed)
        return;
    forget_name(freed[0]);
    if (Communicator* known = communicators.find(key_of(freed[0]))) {
        store(known->shape.known, false);
        store(known->neighbours.known, false);
        fetch_add(known->times_freed, 1);
    }
}

} // namespace iogauge::intercept::mpi
