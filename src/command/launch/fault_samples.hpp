// The kernel's perf events for the page faults and mappings of every program that this thread goes on to start.
#pragma once

#include <cstdint>
#include <poll.h>
#include <span>
#include <string>
#include <vector>

namespace iogauge::cli {

struct FaultEvent {
    enum Kind : uint8_t { fault_begins, fault_ends, mapped, thread_begins, thread_ends, executes, lost };

    Kind kind;
    int pid = 0;
    int tid = 0;
    uint64_t moment_ns = 0; // on the monotonic clock
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t device = 0;
    uint64_t inode = 0;
    int parent_pid = 0;
    std::string path = {};
};

class FaultSamples {
public:
    // Throws, with the reason and the remedy, where perf events are forbidden.
    FaultSamples();
    ~FaultSamples();
    FaultSamples(const FaultSamples&) = delete;
    FaultSamples& operator=(const FaultSamples&) = delete;

    // Returns early if a buffer is filling up.
    void wait(int milliseconds);
    // Appends the new events. Those of different processors are not in order.
    void take(std::vector<FaultEvent>& events);

private:
    void watch_processor(int processor);
    void release();

    std::vector<int> descriptors_;
    std::vector<pollfd> waited_on_;
    std::vector<std::span<std::byte>> buffers_;
};

} // namespace iogauge::cli
