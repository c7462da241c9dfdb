// The shape that all wrappers share. Nothing here is noexcept or holds anything across the real call: cancellation
// unwinds through these frames, and longjmp abandons them.
#pragma once

#include "core/base/kernel.hpp"
#include "library/intercept/real.hpp"
#include "library/runtime/monitor.hpp"

#include <cerrno>
#include <cstdarg>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

using runtime::monitor;
using runtime::Thread;

// Reads the settings and finds the real functions, unless that has been done. Begins no recording.
void start_library();

// Stores how many libraries have been loaded, which tells a reader how much the loader has read. False if this process
// has no recording.
bool note_loaded_objects();

// Starts the library if this is its first call.
Thread* enter_slowly(const void* caller);

IOGAUGE_INLINE Thread* enter(const void* caller) {
    if (Thread* thread = runtime::thread_if_ready(caller)) [[likely]]
        return thread;
    return monitor.idle ? nullptr : enter_slowly(caller);
}

struct EndsList {
    va_list& list;
    ~EndsList() { va_end(list); }
};

// A call's result, with room for `void`.
template <class T>
struct Result {
    T value;
    [[nodiscard]] IOGAUGE_INLINE T get() const { return value; }
    [[nodiscard]] IOGAUGE_INLINE int64_t number() const {
        if constexpr (std::is_pointer_v<T>)
            return value ? kernel::word(value) : -1;
        else
            return static_cast<int64_t>(value);
    }
};

template <>
struct Result<void> {
    void get() const {}
    [[nodiscard]] static int64_t number() { return 0; }
};

template <class Real>
struct Call {
    using Value = std::invoke_result_t<Real>;

    Real real;
    const void* caller;

    IOGAUGE_INLINE Value operator()() const { return real(); }

    [[nodiscard]] IOGAUGE_INLINE Result<Value> make() const {
        if constexpr (std::is_void_v<Value>)
            return real(), Result<void>{};
        else
            return {real()};
    }
};
template <class Real>
Call(Real, const void*) -> Call<Real>;

IOGAUGE_INLINE Ticks start_clock() {
    return monitor.clock_users != 0 ? now() : 0;
}

IOGAUGE_INLINE Outcome outcome_since(Ticks start, int64_t result) {
    const Ticks end = start != 0 ? now() : 0;
    return {result, result < 0 ? errno : 0, {start, end}};
}

// Times the real call and hands its outcome to `record(thread, outcome, arguments...)`.
template <class Real, class Record, class... Arguments>
IOGAUGE_INLINE auto measured(const Call<Real>& call, Record record, Arguments... arguments) {
    Thread* thread = enter(call.caller);
    if (!thread)
        return call();
    const Ticks start = start_clock();
    const auto result = call.make();
    record(*thread, outcome_since(start, result.number()), arguments...);
    thread->finish_call(call.caller);
    return result.get();
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
