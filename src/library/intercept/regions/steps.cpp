// The macros of iogauge/states.h and the Python package call the functions in this file.
#include "library/intercept/regions/slot.hpp"

// Only the declarations are wanted.
#define IOGAUGE_TIMING NONE
#include <iogauge/states.h>

namespace iogauge::intercept {
namespace {

static_assert(IOGAUGE_PT2PT == static_cast<int>(MpiKind::pt2pt) &&
              IOGAUGE_FINALIZE == static_cast<int>(MpiKind::finalize));

void take(ThreadRegions& slot, const iogauge_step& step) {
    const char* name = step.name ? step.name : "";
    const bool traced = step.timing >= IOGAUGE_TIMING_LOG;
    const auto kind =
        step.kind > IOGAUGE_OTHER && step.kind <= IOGAUGE_FINALIZE ? static_cast<MpiKind>(step.kind) : MpiKind::other;
    const auto bytes = static_cast<uint64_t>(std::max<int64_t>(step.value, 0));
    if (step.action == IOGAUGE_ACTION_ENTER)
        slot.enter(slot.state(name, kind), traced);
    else if (step.action == IOGAUGE_ACTION_EXIT)
        slot.exit(name);
    else if (step.action == IOGAUGE_ACTION_EVENT)
        slot.mark(slot.state(name, kind), traced);
    else if (step.action == IOGAUGE_ACTION_VALUE)
        slot.mark(slot.state(name, kind), traced, step.value);
    else if (step.action == IOGAUGE_ACTION_SEND && traced)
        slot.send(step.peer, step.tag, bytes);
    else if (step.action == IOGAUGE_ACTION_RECEIVE && traced)
        slot.receive(step.name, step.peer, step.tag, bytes);
}

// After the constructor in startup.cpp, which reads the settings.
__attribute__((constructor(102))) void construct() {
    if (monitor.settings.output)
        ThreadRegions::watch_thread_ends();
}

} // namespace

extern "C" IOGAUGE_EXPORT void iogauge_record_step(const iogauge_step* step) {
    Thread* thread = recorded_thread();
    if (!thread || (step->detailed != 0 && step->timing == IOGAUGE_TIMING_RUNTIME &&
                    monitor.settings.options.level < Level::log_detailed))
        return;
    ThreadRegions::with(*thread, [&](ThreadRegions& slot) { take(slot, *step); });
}

// The package may be of another release than the library, so these keep their names and parameters.
extern "C" IOGAUGE_EXPORT void iogauge_enter_state(const char* name) {
    with_regions([&](ThreadRegions& slot) { slot.enter(slot.state(name, MpiKind::other), true); });
}

extern "C" IOGAUGE_EXPORT void iogauge_exit_state(const char* name) {
    with_regions([&](ThreadRegions& slot) { slot.exit(name); });
}

extern "C" IOGAUGE_EXPORT void iogauge_enter_job_state(const char* name) {
    with_regions([&](ThreadRegions& slot) { slot.enter(slot.job_state(name), true); });
}

extern "C" IOGAUGE_EXPORT void iogauge_exit_job_state(const char* name) {
    with_regions([&](ThreadRegions& slot) { slot.exit(slot.job_state(name)); });
}

} // namespace iogauge::intercept
