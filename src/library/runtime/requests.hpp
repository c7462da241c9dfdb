// Asynchronous requests, remembered from their submission until the program learns of their result.
#pragma once

#include "library/runtime/metadata.hpp"

#include <optional>

namespace iogauge::runtime {

// What a request is on. Its descriptor may be closed before the result is collected.
struct Target {
    int fd = -1;
    FileOnDevice file = {};
    FileKind kind = FileKind::unknown;
    uint32_t file_alignment = 0;

    IOGAUGE_INLINE void look_up(Process& process, int descriptor) {
        const Description* description = process.descriptors.find(descriptor);
        if (!process.open_files.is_current(description))
            description = process.open_files.examined(descriptor, 0);
        fd = descriptor;
        file = file_on_device(description);
        kind = description ? description->kind : FileKind::unknown;
        file_alignment = description ? description->file_system.alignment : 0;
    }
};

// Counts a transfer some time after it was begun. It fills in `call.fd`, and may change the offset.
void record_finished_transfer(Thread& thread, const Target& target, Transfer& call);

// libaio lets a program submit one control block many times at once, with different user data.
struct RequestKey {
    uintptr_t block = 0;
    uint64_t data = 0;
};

struct Request {
    Transfer transfer; // its outcome holds only the start
    std::optional<Sync> sync;
};

// Comes before the real submission, after which another thread may collect the result at once.
void begin_request(Thread& thread, RequestKey key, const Request& request);
void withdraw_request(Thread& thread, RequestKey key);
// Does nothing for a request that is not pending, so each counts once however often its result is asked for.
void complete_request(Thread& thread, RequestKey key, int64_t result, int error, Ticks end);

// Whether a request of libaio's is still pending. The program may have taken its result straight from the kernel's
// ring.
bool has_uncollected_results(const Process& process);

} // namespace iogauge::runtime
