// What is kept of a call beyond its counters: its event in the trace, and its call site.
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

IOGAUGE_INLINE void remember(Thread& thread, const IoCall& call) {
    if (IOGAUGE_UNLIKELY(thread.keeps_history))
        add_to_history(thread, call);
}

IOGAUGE_INLINE void remember(Thread& thread, const Transfer& call, const File* file, int64_t offset) {
    if (IOGAUGE_UNLIKELY(thread.keeps_history))
        add_to_history(thread, {operation_of(call.direction), IoLayer::posix, file, offset, call.outcome});
}

IOGAUGE_INLINE void remember(Thread& thread, IoOperation operation, const File* file, const Outcome& outcome,
                             IoLayer layer = IoLayer::posix) {
    if (IOGAUGE_UNLIKELY(thread.keeps_history))
        add_to_history(thread, {operation, layer, file, at_position, outcome});
}

void begin_history(Thread& thread);

} // namespace iogauge::runtime
