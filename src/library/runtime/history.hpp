// What is kept of a call beyond its counters: when and from where it was made.
#pragma once

#include "core/model/states.hpp"
#include "library/runtime/thread.hpp"

namespace iogauge::runtime {

struct IoCall {
    IoOperation operation = IoOperation::read;
    IoLayer layer = IoLayer::posix;
    const File* file = nullptr;
    int64_t offset = at_position; // if it has none, or it is not known
    Outcome outcome{};

    [[nodiscard]] uint64_t bytes() const { return is_transfer(operation) && !outcome.failed() ? outcome.result : 0; }
};

void add_to_history(Thread& thread, const IoCall& call);

// Call once the totals have the call. One comparison is all that it usually costs.
IOGAUGE_INLINE void remember(Thread& thread, const IoCall& call) {
    if (call.outcome.time.end >= thread.history.due) [[unlikely]]
        add_to_history(thread, call);
}

IOGAUGE_INLINE void remember(Thread& thread, const Transfer& call, const File* file, int64_t offset) {
    if (call.outcome.time.end >= thread.history.due) [[unlikely]]
        add_to_history(thread, {operation_of(call.direction), IoLayer::posix, file, offset, call.outcome});
}

IOGAUGE_INLINE void remember(Thread& thread, IoOperation operation, const File* file, const Outcome& outcome,
                             IoLayer layer = IoLayer::posix) {
    if (thread.history.due == 0) [[unlikely]]
        add_to_history(thread, {operation, layer, file, at_position, outcome});
}

void begin_history(Thread& thread);

} // namespace iogauge::runtime
