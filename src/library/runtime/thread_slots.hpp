// Gives each of a process's threads a slot, which is a new one or that of a thread that has ended.
#pragma once

#include "library/runtime/thread.hpp"

namespace iogauge::runtime {

class ThreadSlots {
public:
    void reset(Process& process);

    // Null when out of memory.
    Thread* add(int tid);
    // Gives a thread its slot before its first call, for a reader that must know which one it is.
    void reserve(int tid);
    Thread* library_counters_of(Thread& thread);

    // The program's slots are linked by `Thread::next`.
    [[nodiscard]] const Thread* first() const { return load(threads_); }

private:
    [[nodiscard]] Thread* with_id(int tid) const;
    Thread* make(int tid, recording::Role role);

    Process* process_ = nullptr;
    Thread* threads_ = nullptr;
    Thread* next_to_check_ = nullptr;
    uint32_t thread_count_ = 0;
    bool has_reserved_threads_ = false;
};

} // namespace iogauge::runtime
