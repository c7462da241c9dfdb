#include "trap/filter.hpp"

#include "library/runtime/system_calls.hpp"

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

    const scmp_arg_cmp maps_a_file{3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, 0};
    int error = seccomp_rule_add_array(filter.get(), SCMP_ACT_TRACE(0), SYS_rt_sigreturn, 0, nullptr);
    for (const long number : runtime::measured_system_calls())
        if (error == 0)
            error = seccomp_rule_add_array(filter.get(), SCMP_ACT_TRACE(0), static_cast<int>(number),
                                           number == SYS_mmap ? 1 : 0, &maps_a_file);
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
