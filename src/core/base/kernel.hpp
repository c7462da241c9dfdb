// The monitor's own system calls. They bypass libc, so they leave errno alone, do not reach the wrappers and are not
// cancellation points.
#pragma once

#include "core/base/atomic.hpp"

#include <cerrno>
#include <csignal>
#include <ctime>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <type_traits>

namespace iogauge::kernel {

template <class T>
IOGAUGE_INLINE long word(T value) {
    if constexpr (std::is_null_pointer_v<T>)
        return 0;
    else if constexpr (std::is_pointer_v<T>)
        return reinterpret_cast<long>(value);
    else
        return static_cast<long>(value);
}

// The system calls that the program's seccomp filters allow the monitor to make. It is all zeroes while there is no
// filter.
struct Restriction {
    static constexpr long most_numbers = 512;

    bool is_active = false;
    uint64_t allowed[most_numbers / 64] = {};
    void (*on_refusal)() = nullptr;

    [[nodiscard]] bool allows(long number) const {
        return !is_active || (allowed[number / 64] >> number % 64 & 1) != 0;
    }
};
inline constinit Restriction restriction;

IOGAUGE_INLINE bool may_call(long number) {
    return restriction.allows(number);
}

IOGAUGE_COLD inline long refuse() {
    restriction.on_refusal();
    return -EPERM;
}

// Makes a call on the program's behalf without checking `restriction`, so the program's filter decides what happens.
// Returns the result, or -errno.
template <class A = long, class B = long, class C = long, class D = long, class E = long, class F = long>
IOGAUGE_INLINE long call_for_program(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0, F f = 0) {
    return arch::system_call(number, word(a), word(b), word(c), word(d), word(e), word(f));
}

// Returns the result, or -errno. A call that a filter may forbid is not made, and fails.
template <class... Arguments>
IOGAUGE_INLINE long call(long number, Arguments... arguments) {
    return may_call(number) ? call_for_program(number, arguments...) : refuse();
}

// The kernel's account of a process also holds what the monitor reads for itself.
inline constinit uint64_t own_bytes_read = 0;

inline void count_own_read(long result) {
    fetch_add(own_bytes_read, result > 0 ? result : 0);
}

// Turns the kernel's result into libc's.
IOGAUGE_INLINE long with_errno(long result) {
    if (result >= 0) [[likely]]
        return result;
    errno = static_cast<int>(-result);
    return -1;
}

// Both return -1 if a seccomp filter forbids the call.
inline int process_id() {
    return may_call(SYS_getpid) ? static_cast<int>(call(SYS_getpid)) : -1;
}

inline int thread_id() {
    return may_call(SYS_gettid) ? static_cast<int>(call(SYS_gettid)) : -1;
}

// Set once the program has called mlockall, which can lock later mappings too.
inline constinit bool unlocks_new_mappings = false;

// Maps one page, unlocks it and then grows it, because mapping the full size at once could exceed the limit on locked
// memory.
IOGAUGE_COLD inline long map_unlocked(size_t size, int protection, int flags, long fd, uint64_t offset) {
    const long first = call(SYS_mmap, nullptr, 1, protection, flags, fd, offset);
    if (first < 0)
        return first;
    call(SYS_munlock, first, 1);
    const long whole = call(SYS_mremap, first, 1, size, MREMAP_MAYMOVE);
    if (whole < 0)
        call(SYS_munmap, first, 1);
    return whole;
}

inline std::byte* map(size_t size, int protection, int flags, long fd, uint64_t offset) {
    const long address = unlocks_new_mappings ? map_unlocked(size, protection, flags, fd, offset)
                                              : call(SYS_mmap, nullptr, size, protection, flags, fd, offset);
    return address < 0 ? nullptr : reinterpret_cast<std::byte*>(address);
}

inline std::byte* map_zeroed(size_t size) {
    return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

inline void unmap(const void* address, size_t size) {
    if (may_call(SYS_munmap))
        call(SYS_munmap, address, size);
}

// Tells whether memory can be read, for a pointer that the kernel has not validated yet. It remembers the last two
// readable pages to save system calls.
class Readability {
public:
    static inline bool under_valgrind = false;

    bool holds(const void* address, size_t size) {
        const auto first = reinterpret_cast<uintptr_t>(address);
        if (first < page_size || first + size < first)
            return false;
        for (uintptr_t page = first / page_size; page * page_size < first + size; ++page) {
            if (page == recent_[0] || page == recent_[1])
                continue;
            if (is_unreadable(page * page_size))
                return false;
            recent_[1] = recent_[0];
            recent_[0] = page;
        }
        return true;
    }

    bool holds_text(const char* text) {
        for (; holds(text, 1); ++text)
            if (*text == '\0')
                return true;
        return false;
    }

private:
    static bool is_unreadable(uintptr_t address) {
        if (!may_call(SYS_rt_sigprocmask))
            return false;
        // The kernel reads the mask before it rejects the made-up operation.
        if (!under_valgrind)
            return call(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(uint64_t)) == -EFAULT;
        // Valgrind would report that call as an error in the program. It accepts process_vm_readv, which is not the
        // default because some sandboxes kill a process that calls it.
        char byte = 0;
        const iovec copy{&byte, 1};
        const iovec original{reinterpret_cast<void*>(address), 1};
        return call(SYS_process_vm_readv, process_id(), &copy, 1, &original, 1, 0) != 1;
    }

    static constexpr size_t page_size = 4096;
    uintptr_t recent_[2] = {};
};

// Keeps the program's handlers away from a step that must not be re-entered or abandoned.
class SignalsBlocked {
public:
    SignalsBlocked() {
        const uint64_t all = ~uint64_t{0};
        fetch_add(threads_inside, 1);
        is_blocked_ =
            may_call(SYS_rt_sigprocmask) && call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, sizeof all) == 0;
    }
    ~SignalsBlocked() {
        if (is_blocked_)
            call_for_program(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, sizeof previous_);
        fetch_add(threads_inside, -1);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;

    // Before a filter that forbids rt_sigprocmask is installed, these threads must get time to unblock their signals.
    static inline uint32_t threads_inside = 0;

private:
    bool is_blocked_;
    uint64_t previous_ = 0;
};

// Gives another thread about a second to finish a short step. The wait is limited because that thread may no longer
// exist.
template <class Condition>
bool await_briefly(Condition done) {
    constexpr int naps = 20'000;
    constexpr timespec nap{0, 50'000};
    for (int taken = 0; taken < naps; ++taken) {
        if (done())
            return true;
        call(SYS_nanosleep, &nap, nullptr);
    }
    return done();
}

// Sleeps while `word` holds `value`, for a second at most. The word may be in memory that processes share.
inline bool await_change(const uint32_t& word, uint32_t value) {
    constexpr timespec longest{1, 0};
    for (long result = 0; load(word) == value && (result == 0 || result == -EINTR);)
        result = call(SYS_futex, &word, FUTEX_WAIT, value, &longest);
    return load(word) != value;
}

inline void announce_change(const uint32_t& word) {
    call(SYS_futex, &word, FUTEX_WAKE, INT32_MAX);
}

} // namespace iogauge::kernel
