// The page faults that `iogauge run --faults` sees from outside a process, and what ties them to its files.
#pragma once

#include "core/base/hash.hpp"
#include "core/recording/parts.hpp"

namespace iogauge::recording {

inline uint64_t inode_key(uint64_t device, uint64_t inode) {
    return hash_in(hash_in(0, device), inode);
}

// In a process's file, for each file that it has mapped. The subject is the file's number. The kernel's own name for
// a file has its links resolved, and so may differ from the process's.
struct MappedFile {
    uint64_t inode; // from `inode_key`
};

// In a launcher's file, for each process and file. The kernel's NUL-terminated name for the file follows.
struct PageFaults {
    int64_t pid;
    uint64_t inode;
    uint64_t device; // see recording/mounts.hpp
    uint64_t faults;
    uint64_t time_ns;  // summed over threads
    uint64_t delay_ns; // The same, but a moment in which several of the launcher's threads were in a fault counts once.
};

} // namespace iogauge::recording
