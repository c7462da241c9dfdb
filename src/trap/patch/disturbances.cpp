#include "trap/patch/disturbances.hpp"

#include "trap/fast_path.hpp"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

namespace iogauge::trap {
namespace {

constexpr uint64_t set_user_dispatch = 59; // PR_SET_SYSCALL_USER_DISPATCH, which older headers lack

} // namespace

// munmap, mremap and mmap at a fixed address are trapped anyway, for the mappings of files.
std::vector<WatchedCall> calls_watched_for_patches() {
    return {{SYS_seccomp},
            {SYS_mlockall},
            {SYS_setrlimit, 0, UINT32_MAX, RLIMIT_AS},
            {SYS_prlimit64, 1, UINT32_MAX, RLIMIT_AS},
            {SYS_prctl, 0, UINT32_MAX, PR_SET_SECCOMP},
            {SYS_prctl, 0, UINT32_MAX, PR_SET_TSC},
            {SYS_prctl, 0, UINT32_MAX, set_user_dispatch},
            {SYS_arch_prctl, 0, UINT32_MAX, ARCH_SET_GS},
            {SYS_arch_prctl, 0, UINT32_MAX, ARCH_GET_GS},
            {SYS_mprotect, 2, PROT_EXEC, PROT_EXEC},
            {SYS_pkey_mprotect, 2, PROT_EXEC, PROT_EXEC}};
}

Disturbance disturbance_of(const runtime::SystemCall& call) {
    const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
    const auto option = static_cast<uint32_t>(first);
    const AddressRange range{first, second};
    switch (call.number) {
    case SYS_prctl:
        return {.forbids_patches = option == PR_SET_TSC || option == PR_SET_SECCOMP || option == set_user_dispatch,
                .may_forbid_clock = option == PR_SET_TSC};
    case SYS_arch_prctl:
        return {.forbids_patches = option == ARCH_SET_GS || option == ARCH_GET_GS};
    case SYS_seccomp: // Libraries probe for features with a null filter.
        return {.forbids_patches = third != 0 || option == 0};
    case SYS_prlimit64: // The shared memory would count against the limit.
        return {.forbids_patches = third != 0};
    case SYS_setrlimit:
    case SYS_mlockall:
        return {.forbids_patches = true};
    case SYS_mremap:
        if ((fourth & MREMAP_FIXED) != 0)
            return {.changed = {range, {fifth, third}}};
        [[fallthrough]];
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return {.changed = {range}};
    case SYS_mmap:
        return {.unmapped = (fourth & MAP_FIXED) != 0 ? range : AddressRange{}};
    case SYS_munmap:
        return {.unmapped = range};
    default:
        return {};
    }
}

} // namespace iogauge::trap
