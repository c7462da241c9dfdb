#pragma once

#include <cstdint>
#include <sys/syscall.h>

namespace iogauge::trap {

// These stop too, because a program's rings and mappings must be examined before it ends.
inline constexpr long ending_calls[] = {SYS_exit_group, SYS_execve, SYS_execveat};

// Makes the measured system calls of this process and all its descendants stop at the tracer, which cannot be undone.
// Returns 0 or an errno value.
int install_filter();

// Returns the AUDIT_ARCH value that ptrace reports for a native system call.
uint32_t native_architecture();

} // namespace iogauge::trap
