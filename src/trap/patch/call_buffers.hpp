// The tracer's side of one program's SharedCalls: it hands out the buffers, and counts the calls in them.
#pragma once

#include "library/runtime/system_calls.hpp"
#include "trap/patch/shared_layout.hpp"

#include <map>
#include <memory>
#include <vector>

namespace iogauge::trap {

class CallBuffers {
public:
    // Null if the system has no shared memory to spare.
    static std::unique_ptr<CallBuffers> create(runtime::Process& process);
    CallBuffers(runtime::Process& process, int id, SharedCalls& shared);
    ~CallBuffers();
    CallBuffers(const CallBuffers&) = delete;
    CallBuffers& operator=(const CallBuffers&) = delete;

    // For shmat.
    [[nodiscard]] int id() const { return id_; }

    // Returns the buffer's offset in the shared memory, or nothing if all are taken.
    std::optional<uint64_t> add_thread(int tid, runtime::Thread& thread);
    void remove_thread(int tid);
    // Null if the thread has none.
    [[nodiscard]] CallBuffer* buffer_of(int tid) const;
    [[nodiscard]] std::optional<uint64_t> offset_of(int tid) const;
    // While a thread is held, all its calls trap. It must be stopped.
    void hold(int tid, bool is_held);

    // Counts the finished calls of all threads, in the order of their ends. Returns how many there were.
    size_t collect();
    // The call that a stopped thread has begun in its buffer.
    [[nodiscard]] runtime::SystemCall current_call(int tid) const;

    // Opens the descriptor to patched code, if its transfers can be counted without asking the kernel.
    void open(int fd);
    // Closes those for which that no longer holds.
    void review();
    void close(int fd);
    void close_appending();
    void close_all();
    // Call after `close_all`. Whether a signal could cut short a call that is still under way.
    [[nodiscard]] bool has_fragile_call() const;

private:
    struct Writer {
        runtime::Thread* thread;
        CallBuffer* buffer;
        uint64_t collected = 0;
        uint64_t available = 0;
        bool is_held = false;

        [[nodiscard]] const BufferedCall& next() const { return buffer->calls[collected % CallBuffer::capacity]; }
    };

    template <class Condition>
    void close_if(Condition condition);
    void count_until(Writer& writer, Ticks moment);
    [[nodiscard]] Interval time_of(const BufferedCall& call) const;

    runtime::Process& process_;
    int id_;
    SharedCalls& shared_;
    std::map<int, Writer> writers_;
    std::vector<CallBuffer*> free_buffers_;
    std::vector<int> open_descriptors_;
    std::vector<Writer*> busy_;
};

} // namespace iogauge::trap
