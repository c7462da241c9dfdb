#include "library/runtime/file_owner.hpp"

#include "core/base/signal_action.hpp"
#include "library/runtime/mpi.hpp"

namespace iogauge::runtime {
namespace {

// The program and the MPI library may both open such a file, each for itself.
bool describes_the_system(std::string_view path) {
    constexpr char folders[][8] = {"/proc/", "/sys/", "/etc/", "/usr/"};
    return std::ranges::any_of(folders, [&](const char* folder) { return path.starts_with(folder); });
}

// The kernel blocks a signal while its handler runs.
bool is_in_signal_handler() {
    uint64_t blocked = 0;
    if (kernel::may_call(SYS_rt_sigprocmask))
        kernel::call(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &blocked, sizeof blocked);
    // A program that blocks many signals takes them in another thread, or with sigwait.
    constexpr int most_blocked = 3;
    if (std::popcount(blocked) > most_blocked)
        return false;
    for (; blocked != 0; blocked &= blocked - 1)
        if (SignalAction::of(std::countr_zero(blocked) + 1).has_handler())
            return true;
    return false;
}

} // namespace

void note_opener(const Thread& thread, File& file) {
    if (file.is_the_programs || file.name->kind != FileKind::regular || describes_the_system(file.path()))
        return;
    if (!thread.owner || (thread.owner->mpi && is_in_signal_handler()))
        file.is_the_programs = true;
}

} // namespace iogauge::runtime
