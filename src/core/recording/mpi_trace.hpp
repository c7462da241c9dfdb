// What MPI adds to a stored trace, beside the events of recording/trace.hpp.
#pragma once

#include <cstdint>

namespace iogauge::recording {

// Each member of a communicator stores only its own rank, so the record does not grow with the job. The reader puts the
// members together.
struct CommunicatorRecord {
    enum Origin : uint8_t {
        unseen, // Its creation was not seen, so all such with the same members share one name.
        world,
        self,
        made,
    };

    uint64_t name;        // the same in all members
    uint32_t rank;        // within its own group
    uint32_t remote_size; // 0 but for an intercommunicator
    uint16_t maker;       // if `made`, the function's row
    Origin origin;
    uint8_t in_second_group;
    uint32_t size; // of its own group; stored last
};
static_assert(sizeof(CommunicatorRecord) == 24);

// A collective event's root: one of these, or `first_peer_is_root` plus a rank.
enum StoredRoot : uint64_t { no_root, caller_is_root, first_peer_is_root };

// The detail of a send or receive. Such messages match only each other.
inline constexpr uint32_t partitioned_message = 1;

// Added to the IoOperation in a file access's detail.
inline constexpr uint32_t failed_access = 32;

} // namespace iogauge::recording
