// Reading an MPI call's arguments, and what is known of the handles among them.
// Ask about a handle only after the real call has accepted it: a bad one would abort the job.
#pragma once

#include "library/intercept/mpi/library.hpp"
#include "library/runtime/mpi.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

IOGAUGE_INLINE Handle as_handle(Word word) {
    return Handle{back_end.handle_size == sizeof(Word) ? word : static_cast<uint32_t>(word)};
}

IOGAUGE_INLINE int64_t as_count(Word word, bool large) {
    return large ? static_cast<int64_t>(word) : static_cast<int>(word);
}

IOGAUGE_INLINE uint64_t key_of(Handle handle) {
    return static_cast<uint64_t>(handle);
}

// An array of handles, or a pointer to one.
struct Handles {
    Word address = 0;

    explicit operator bool() const { return address != 0; }
    IOGAUGE_INLINE Handle operator[](int64_t index) const {
        if (back_end.handle_size == sizeof(Word))
            return Handle{reinterpret_cast<const Word*>(address)[index]};
        return Handle{reinterpret_cast<const uint32_t*>(address)[index]};
    }
};

struct Counts {
    Word address = 0;
    bool large = false;

    int64_t operator[](int64_t index) const {
        return large ? reinterpret_cast<const int64_t*>(address)[index] : reinterpret_cast<const int*>(address)[index];
    }
};

using StatusBuffer = std::array<uint64_t, status_words>;

// An array of statuses, or a pointer to one.
struct Statuses {
    Word& argument;

    [[nodiscard]] bool is_ignored() const { return argument == back_end.status_ignore; }
    IOGAUGE_INLINE void if_ignored_use(uint64_t* own_status) const {
        if (is_ignored())
            argument = reinterpret_cast<Word>(own_status);
    }
    IOGAUGE_INLINE const void* operator[](int64_t index) const {
        return reinterpret_cast<const void*>(argument + static_cast<size_t>(index) * back_end.status_size);
    }
};

extern constinit HandleMap<uint64_t> type_sizes; // each size plus 1; 0 if unknown
uint64_t learn_type_size(Handle type);

struct Buffer {
    int64_t count = 0;
    Handle type{};

    [[nodiscard]] IOGAUGE_INLINE uint64_t bytes() const {
        if (count <= 0) // the type may then be null
            return 0;
        const uint64_t* entry = type_sizes.find(key_of(type));
        const uint64_t known = entry ? load(*entry) : 0;
        return static_cast<uint64_t>(count) * (known != 0 ? known - 1 : learn_type_size(type));
    }
};

// One side of a collective call: a block for each process.
class Blocks {
public:
    Blocks(int64_t count, Handle type) : count_(count), type_(type) {}
    Blocks(Counts counts, Handle type) : counts_(counts), type_(type) {}
    Blocks(Counts counts, Handles types) : counts_(counts), types_(types) {}

    [[nodiscard]] uint64_t bytes_of(int index) const;
    // Returns the total bytes of the first `blocks` blocks, leaving out those whose bit is set in `absent`.
    [[nodiscard]] uint64_t bytes_of_first(int blocks, uint64_t absent = 0) const;

private:
    int64_t count_ = 0;
    Counts counts_;
    Handle type_{};
    Handles types_;
};

CommunicatorShape shape_of(Handle comm);
Neighbours neighbours_of(Handle comm);
int translate_rank(Handle comm, int peer);

// Negative for a process outside MPI_COMM_WORLD.
IOGAUGE_INLINE int world_rank_of(Handle comm, int peer) {
    return comm == back_end.world ? peer : translate_rank(comm, peer);
}

// These drop what is cached about a handle, because MPI reuses a freed handle for a new object.
void forget_type(Handles freed);
void forget_communicator(Handles freed);

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
