// Gives communicators ids on which all their members agree, without sending a message.
#pragma once

#include "log.hpp"

#include <map>
#include <optional>
#include <vector>

namespace iogauge::mpe {

class Communicators {
public:
    Communicators();

    std::optional<Seat> find(MPI_Comm comm) const;
    // `is_new` says that all members are adding it now. Appends the records that introduce it.
    Seat add(MPI_Comm comm, bool is_new, std::vector<clog2::Membership>& memberships);

    int world_rank = 0;
    std::vector<clog2::TableEntry> table;

private:
    int32_t id_of(uint64_t hash, clog2::TableEntry::Kind kind);

    int key_ = MPI_KEYVAL_INVALID; // of the attribute that holds a communicator's index in `seats_`
    std::vector<Seat> seats_;
    std::map<uint64_t, int32_t> ids_;   // by hash
    std::map<uint64_t, uint64_t> made_; // by the hash of their members, how many there have been
};

} // namespace iogauge::mpe
