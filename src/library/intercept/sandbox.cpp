#include "library/intercept/sandbox.hpp"

#include "library/intercept/seccomp_filter.hpp"
#include "library/stacks/capture.hpp"

namespace iogauge::intercept {
namespace {

// The system calls that the library may make in any measured program. A test checks this list against the source.
constexpr long own_system_calls[] = {
    SYS_clock_gettime, SYS_close,    SYS_faccessat,  SYS_fallocate,      SYS_fchmod,      SYS_fchmodat,   SYS_fcntl,
    SYS_fstat,         SYS_fstatfs,  SYS_ftruncate,  SYS_futex,          SYS_getcwd,      SYS_geteuid,    SYS_getpid,
    SYS_getppid,       SYS_gettid,   SYS_kill,       SYS_lseek,          SYS_madvise,     SYS_mkdirat,    SYS_mmap,
    SYS_mprotect,      SYS_mremap,   SYS_munlock,    SYS_munmap,         SYS_nanosleep,   SYS_newfstatat, SYS_openat,
    SYS_prlimit64,     SYS_read,     SYS_readlinkat, SYS_statfs,         SYS_sysinfo,     SYS_tgkill,     SYS_truncate,
    SYS_uname,         SYS_unlinkat, SYS_write,      SYS_rt_sigprocmask, SYS_sigaltstack, SYS_getpgid,    SYS_getrusage,
    SYS_rt_sigaction,  SYS_statx,    SYS_waitid,     SYS_prctl};
// libunwind makes these by itself.
constexpr long unwinders_system_calls[] = {SYS_mincore, SYS_msync, SYS_mmap, SYS_munmap, SYS_rt_sigprocmask};

constinit bool could_harm_children = false;
// Holds the parent's restrictions while a vfork child has a filter of its own.
constinit std::optional<Confinement> vfork_parents;

// Returns the filter's instructions, or none if a pointer is invalid, in which case the kernel will reject the filter.
std::span<const sock_filter> instructions_of(uintptr_t address) {
    kernel::Readability memory;
    const auto* program = reinterpret_cast<const sock_fprog*>(address);
    if (!memory.holds(program, sizeof *program))
        return {};
    const std::span<const sock_filter> instructions(program->filter, program->len);
    return memory.holds(instructions.data(), instructions.size_bytes()) ? instructions : instructions.first(0);
}

void note(recording::Note note) {
    if (load(runtime::fork_gate.generation) != 0)
        monitor.process.store.note(note);
}

} // namespace

bool filter_could_harm_children() {
    return could_harm_children;
}

Confinement Confinement::current() {
    return {kernel::restriction, intercept::could_harm_children, monitor.shortcuts};
}

void Confinement::apply() const {
    // Other threads go on meanwhile, so the flag is set last and cleared first.
    if (!restriction.is_active)
        store(kernel::restriction.is_active, false);
    store(monitor.shortcuts.is_alone, shortcuts.is_alone);
    store(monitor.shortcuts.test_cancel, shortcuts.test_cancel);
    intercept::could_harm_children = could_harm_children;
    std::ranges::copy(restriction.allowed, kernel::restriction.allowed);
    if (restriction.on_refusal)
        kernel::restriction.on_refusal = restriction.on_refusal;
    store(kernel::restriction.is_active, restriction.is_active);
}

LeavingVfork::LeavingVfork() {
    if (const auto parents = std::exchange(vfork_parents, std::nullopt)) {
        childs_ = Confinement::current();
        parents->apply();
    }
}

LeavingVfork::~LeavingVfork() {
    if (childs_) { // the exec has failed
        vfork_parents = Confinement::current();
        childs_->apply();
    }
}

NewFilter::NewFilter(uintptr_t program) {
    // Creating the thread's slot and growing the recording may need system calls, so both happen before the filter
    // applies.
    Thread* thread = enter(nullptr);
    previous_ = Confinement::current();
    const std::span<const sock_filter> instructions = instructions_of(program);
    if (instructions.empty())
        return;
    if (thread)
        thread->process->store.grow_ahead();

    bool could_harm = previous_.could_harm_children;
    kernel::Restriction restriction{.is_active = true, .on_refusal = [] { note(recording::sandboxed); }};
    {
        SeccompFilter filter(instructions);
        for (long number = 0; number < kernel::Restriction::most_numbers; ++number)
            if (previous_.restriction.allows(number) && filter.judge(number) == FilterVerdict::allowed)
                restriction.allowed[number / 64] |= uint64_t{1} << number % 64;
        for (const long number : own_system_calls)
            could_harm |= filter.judge(number) == FilterVerdict::harms;
    }
    if (!restriction.allows(SYS_close)) // a descriptor that cannot be closed would leak into the program
        restriction.allowed[SYS_openat / 64] &= ~(uint64_t{1} << SYS_openat % 64);
    const auto is_allowed = [&](long number) { return restriction.allows(number); };
    if (!std::ranges::all_of(unwinders_system_calls, is_allowed))
        stacks::stop_stacks();
    if (!is_allowed(SYS_rt_sigprocmask))
        kernel::await_briefly([] { return load(kernel::SignalsBlocked::threads_inside) == 0; });
    if (const int parent = runtime::fork_gate.vfork_parent, pid = kernel::process_id();
        parent > 0 && pid > 0 && pid != parent && !vfork_parents)
        vfork_parents = previous_;
    // A filter can check the address from which a system call is made, so wrappers must now always go through libc.
    Confinement{restriction, could_harm, runtime::Shortcuts::none()}.apply();
}

void stop_measuring() {
    note(recording::stopped_measuring);
    kernel::restriction = {.is_active = true, .on_refusal = [] {}};
    could_harm_children = true;
    runtime::stop_monitor();
}

} // namespace iogauge::intercept
