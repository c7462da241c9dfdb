#include "trap/filter.hpp"

#include "library/runtime/mappings.hpp"
#include "trap/fast_path.hpp"

#include <memory>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace iogauge::trap {

int install_filter() {
    const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
    if (!filter)
        return ENOMEM;
    // By default a 32-bit program would be killed, and some kernels would slow all code down with a mitigation.
    seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_SSB, 1);
    seccomp_attr_set(filter.get(), SCMP_FLTATR_API_SYSRAWRC, 1);

    int error = 0;
    const auto trap = [&](long number, std::optional<scmp_arg_cmp> condition = {}) {
        if (error == 0)
            error = seccomp_rule_add_array(filter.get(), SCMP_ACT_TRACE(0), static_cast<int>(number), condition ? 1 : 0,
                                           condition ? &*condition : nullptr);
    };
    trap(SYS_rt_sigreturn);
    for (const long number : ending_calls)
        trap(number);
    for (const long number : runtime::measured_system_calls()) {
        if (is_patched_call(number)) {
            trap(number, scmp_arg_cmp{5, SCMP_CMP_NE, passing_mark, 0});
            seccomp_syscall_priority(filter.get(), static_cast<int>(number), UINT8_MAX);
        } else if (number == SYS_mmap) {
            trap(number, scmp_arg_cmp{3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, 0});
            trap(number, scmp_arg_cmp{3, SCMP_CMP_MASKED_EQ, MAP_FIXED, MAP_FIXED});
        } else if (number == SYS_madvise) {
            for (const int advice : runtime::dropping_advice)
                trap(number, scmp_arg_cmp{2, SCMP_CMP_MASKED_EQ, UINT32_MAX, static_cast<scmp_datum_t>(advice)});
        } else {
            trap(number);
        }
    }
    trap(fragile_call, scmp_arg_cmp{1, SCMP_CMP_GT, most_safe_random_bytes, 0});
    for (const auto& [number, argument, mask, value] : calls_watched_for_patches())
        trap(number, mask != 0 ? std::optional(scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, mask, value}) : std::nullopt);
    if (error != 0)
        return -error;

    // Only a privileged process may do without no_new_privs, which disables setuid programs.
    seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_NNP, 0);
    if (seccomp_load(filter.get()) == 0)
        return 0;
    seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_NNP, 1);
    return -seccomp_load(filter.get());
}

uint32_t native_architecture() {
    return seccomp_arch_native();
}

} // namespace iogauge::trap
