// What one request of io_uring means, and how its result is counted.
#pragma once

#include "library/runtime/requests.hpp"
#include "library/runtime/system_calls.hpp"
#include "library/runtime/uring/abi.hpp"

namespace iogauge::runtime::uring {

// A copy of a ring's table of registered files.
class RegisteredFiles {
public:
    // Reads `count` descriptors from `address`, which the kernel need not have accepted.
    void update(Thread& thread, Memory& memory, uint32_t first, uintptr_t address, uint32_t count);
    void set(Process& process, uint32_t index, const Target& target);
    void clear() { entries_.clear(); }
    void forget(uint32_t index);

    // Null if the file is not known, or if a request that is under way will put it there.
    [[nodiscard]] const Target* at(uint32_t index) const {
        return index < entries_.size() && entries_[index] ? &*entries_[index] : nullptr;
    }

private:
    MappedVector<std::optional<Target>> entries_;
};

// The kernel copies a request's paths when it is submitted, and the program may then free them.
struct PathCopies {
    PathCopies* next_free = nullptr;
    char texts[2][PATH_MAX];
};

struct Request {
    // The meaning of a result, which is all that requests with the same user_data must agree on to be summed.
    enum class Effect : uint8_t { none, reads, writes, receives, sends, other, unknown };

    Request* next = nullptr;
    // Requests with the same user_data follow one another in their list, and the first knows the last.
    Request* last_like = nullptr;
    Submission entry{};
    Effect effect = Effect::none;
    bool has_twin = false;         // Its result cannot be told from that of a like request.
    bool has_unknown_file = false; // That one is on another file.
    bool is_lost = false;          // That one has another effect.
    bool has_unread_vector = false;
    Request* next_with_vector = nullptr;
    uint32_t header_size = 0; // Each result of a multishot recvmsg includes it.
    uint32_t position = 0;    // in the submission ring
    uint32_t chain = 0;       // the position of the first request that it is linked to
    Ticks submitted = 0;
    uint64_t requested = 0;
    uintptr_t buffer = 0;
    std::optional<Target> target = {};
    PathCopies* paths = nullptr;
    std::array<const char*, 2> path{};

    [[nodiscard]] Opcode opcode() const { return static_cast<Opcode>(entry.opcode); }
    [[nodiscard]] bool does_io() const { return effect != Effect::none; }
};

struct Context {
    Thread& thread;
    Memory& memory;
    RegisteredFiles& files;
    FreeList<PathCopies>& spare_paths;
};

// Takes down all that the request's `entry` refers to, before the kernel gets it.
void describe(Request& request, const Context& context);
// The exception is the vector of a readv or writev, since asking whether memory can be read takes a system call. This
// must follow before the submitting call returns. `is_accepted` says that the kernel has just read the vector.
void describe_vector(Request& request, Memory& memory, bool is_accepted);
// `is_fresh` says that the program has not seen the result yet, and so has not touched what came with it.
void count_result(const Request& request, const Outcome& outcome, bool is_fresh, const Context& context);

} // namespace iogauge::runtime::uring
