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

    std::optional<CommPlace> find(MPI_Comm comm) const;
    // `is_new` means that all members are adding the communicator now. The records that introduce it are appended to
    // `memberships`.
    CommPlace add(MPI_Comm comm, bool is_new, std::vector<clog2::Membership>& memberships);

    int world_rank = 0;
    std::vector<clog2::TableEntry> table;

private:
    int32_t id_of(uint64_t hash, clog2::TableEntry::Kind kind);

    int key_ = MPI_KEYVAL_INVALID; // of the attribute that holds a communicator's index in `places_`
    std::vector<CommPlace> places_;
    std::map<uint64_t, int32_t> ids_;   // by hash
    std::map<uint64_t, uint64_t> made_; // how many communicators were created, by the hash of their members
};

} // namespace iogauge::mpe
