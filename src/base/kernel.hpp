// The monitor's own system calls. Being inline, they keep errno, skip the wrappers and are no cancellation points.
#pragma once

#include "base/arch.hpp"

#include <cerrno>
#include <csignal>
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

// Returns the result, or -errno.
template <class A = long, class B = long, class C = long, class D = long, class E = long, class F = long>
IOGAUGE_INLINE long call(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0, F f = 0) {
    return arch::system_call(number, word(a), word(b), word(c), word(d), word(e), word(f));
}

inline int process_id() {
    return static_cast<int>(call(SYS_getpid));
}

inline int thread_id() {
    return static_cast<int>(call(SYS_gettid));
}

inline std::byte* map(size_t size, int protection, int flags, long fd, uint64_t offset) {
    const long address = call(SYS_mmap, nullptr, size, protection, flags, fd, offset);
    return address < 0 ? nullptr : reinterpret_cast<std::byte*>(address);
}

inline std::byte* map_zeroed(size_t size) {
    return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

inline void unmap(const void* address, size_t size) {
    call(SYS_munmap, address, size);
}

// Tells whether memory can be read, for a pointer that the kernel has not seen yet. Asks once for each run of one page.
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
        // The kernel reads the mask before it rejects the made-up operation.
        if (!under_valgrind)
            return call(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(uint64_t)) == -EFAULT;
        // Valgrind would report that as the program's error. This it lets pass, but some sandboxes kill for it.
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
        call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, sizeof all);
    }
    ~SignalsBlocked() { call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, sizeof previous_); }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;

private:
    uint64_t previous_ = 0;
};

// Gives another thread a moment to finish a short step. Never waits for good: that thread may be gone.
template <class Condition>
bool await_briefly(Condition done) {
    constexpr int naps = 20'000;
    constexpr timespec nap{0, 50'000};
    for (int taken = 0; taken < naps && !done(); ++taken)
        call(SYS_nanosleep, &nap, nullptr);
    return done();
}

} // namespace iogauge::kernel
