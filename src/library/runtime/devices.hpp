// Stores the mounts of the devices that a process's files are on. Reading the table of mounts is slow, so on each node
// only the first process of a process group that meets a device does it.
#pragma once

#include <cstdint>

namespace iogauge::runtime {

class Process;

class Devices {
public:
    // `path` is that of a file on the device, and must last.
    void add(Process& process, uint32_t device, const char* path);
    // Stores the mounts that `add` had to put off.
    void store_mounts(Process& process);

private:
    struct Pending {
        uint32_t device; // 0 in a free entry
        const char* path;
    };
    Pending pending_[16] = {};
    uint32_t added_[32] = {};
};

} // namespace iogauge::runtime
