// The functions that events/entry_points.tsv uses for calls by which a program restricts itself, and with it the
// monitor.
#pragma once

#include "library/intercept/call.hpp"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// Whether a filter that the program has installed could harm a new program that loads the library, which would not know
// of the filter.
bool filter_could_harm_children();

// All that the program's filters have changed in the monitor.
struct Confinement {
    kernel::Restriction restriction;
    bool could_harm_children = false;
    runtime::Shortcuts shortcuts;

    static Confinement current();
    void apply() const;
};

// Restricts the monitor just before a filter is installed, because the filter may apply to other threads immediately.
class NewFilter {
public:
    explicit NewFilter(uintptr_t program);
    void withdraw() const { previous_.apply(); }

private:
    Confinement previous_;
};

// A vfork child shares the monitor's memory with its parent, but the child's filter does not apply to the parent. This
// object restores the parent's restrictions while the child calls exec or _exit.
class LeavingVfork {
public:
    LeavingVfork();
    ~LeavingVfork();
    LeavingVfork(const LeavingVfork&) = delete;
    LeavingVfork& operator=(const LeavingVfork&) = delete;

private:
    std::optional<Confinement> childs_;
};

// For a thread that may no longer read the cycle counter.
void stop_measuring();

template <class Real>
auto installs_filter(const Call<Real>& call, uintptr_t program) {
    const NewFilter filter(program);
    const auto result = call();
    if (result < 0)
        filter.withdraw();
    return result;
}

template <class Real>
auto forbids_clock(const Call<Real>& call) {
    start_library();
    const auto result = call();
    if (result == 0)
        stop_measuring();
    return result;
}

template <class Real>
auto controls_process(const Call<Real>& call, int option, uintptr_t first, uintptr_t second) {
    if (option == PR_SET_SECCOMP && first == SECCOMP_MODE_FILTER)
        return installs_filter(call, second);
    const bool is_strict = option == PR_SET_SECCOMP && first == SECCOMP_MODE_STRICT;
    return is_strict || (option == PR_SET_TSC && first == PR_TSC_SIGSEGV) ? forbids_clock(call) : call();
}

template <class Real>
long controls_seccomp(const Call<Real>& call, unsigned operation, uintptr_t program) {
    if (operation == SECCOMP_SET_MODE_FILTER)
        return installs_filter(call, program);
    return operation == SECCOMP_SET_MODE_STRICT ? forbids_clock(call) : call();
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
