#include "core/recording/pending.hpp"

#include "core/base/proc.hpp"

namespace iogauge::recording {
namespace {

bool await_moment(const Header& header, Ticks moment) {
    return kernel::await_briefly(
        [&] { return load(header.complete_until) >= moment || load(header.ending) != Ending::unknown; });
}

} // namespace

bool await_completion(const Header& header) {
    return await_moment(header, now());
}

void await_buffered_calls(const Header& header, int pid) {
    if ((load(header.notes) & buffers_calls) == 0)
        return;
    const Ticks moment = now();
    const uint64_t tracer = ProcFile(pid, "status").number("TracerPid").value_or(0);
    if (tracer != 0)
        kernel::call(SYS_kill, tracer, collecting_signal);
    // A process that has just ended has no tracer any more, but that tracer is still to finish its recording.
    constexpr Ticks recently = 1000 * arch::ticks_in_about_a_millisecond;
    if (tracer != 0 || load(header.complete_until) + recently > moment)
        await_moment(header, moment);
}

} // namespace iogauge::recording
