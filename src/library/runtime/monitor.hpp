// The state of function replacement in this process, and the way from a wrapper to the calling thread's slot.
#pragma once

#include "library/loader/loaded_object.hpp"
#include "library/runtime/process.hpp"
#include "library/runtime/settings.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

// What cannot be seen, because a mechanism is switched off or failed its self-test.
struct BlindSpots {
    bool all_calls = false;
    bool inline_stdio = false;
};

// What the wrappers' side offers to PAPI's side, which does not include it.
struct Interception {
    // Makes sure that calls reach the wrappers and streams reach the hooks.
    void (*engage)() = nullptr;
    BlindSpots (*blind_spots)() = nullptr;
};

// A wrapper may do the simple case of read, write or fwrite itself, provided that libc's are the next definitions.
struct Shortcuts {
    // Points at a true value while it may, and there is no other thread that could cancel this one or hold a stream.
    const char* is_alone = nullptr;
    void (*test_cancel)() = nullptr; // pthread_testcancel, or null if it may not

    static Shortcuts none() { return {.is_alone = ""}; }
};

// All zeroes at first: wrappers run before any constructor.
struct Monitor {
    AddressRange papi_code;
    Shortcuts shortcuts; // They are set before any slot is.
    uint32_t clock_users = 0;
    uint32_t probe_users = 0;
    bool idle = false;    // nobody has asked for anything, so calls pass through
    bool stopped = false; // it is idle for good, because it cannot measure
    bool stdio_hooked = false;
    bool stdio_unhooked = false; // hooking was tried, or switched off
    bool tells_files_apart = false;
    bool notes_callers = false; // for sites without stacks: every call takes the slow way in
    recording::Language language = {};
    int pid = 0;
    uint32_t generations = 0;
    uint64_t loaded_objects = 0; // as last noted in the recording
    Interception interception;
    Settings settings;
    Process process;
};
extern constinit Monitor monitor;

// The kernel zeroes this page in the child of any kind of fork, which is how a child notices at no cost per call.
struct alignas(arch::largest_page) ForkGate {
    uint32_t generation = 0; // 0 while this process has no recording
    uint32_t opening = 0;
    recording::Ending ending = recording::Ending::unknown; // noted before there was a recording
    int end_code = 0;
    bool is_first_process = false; // This is the process that the library was loaded into, and no forked child.
    int vfork_parent = 0;          // this process, once it has called vfork
    bool may_take_loader_lock = false;
    bool holds_record_locks = false; // or has held some; a forked child inherits none
};
extern constinit ForkGate fork_gate;

struct ThreadState {
    Thread* thread = nullptr;
    uint32_t unchecked_generation = UINT32_MAX; // `generation`, while nothing calls for a closer look
    uint32_t generation = 0;
    uint32_t pid_checks_due = 0; // a vfork child shares all of this with its parent
    bool opening = false;
};
extern constinit thread_local ThreadState thread_state __attribute__((tls_model("initial-exec")));

// Reads the settings. Returns whether they ask for a recording.
bool start_monitor();

// Ends the measuring for this thread, and for all that have not made a call yet.
void stop_monitor();

// Starts measuring, if it has not started. False if it cannot.
bool activate_monitor(bool tell_files_apart);

// The slot for a call that `caller` made, or null if the call is not to be counted.
Thread* find_thread(const void* caller);

IOGAUGE_INLINE Thread* thread_if_ready(const void* caller) {
    const bool ready = thread_state.unchecked_generation == fork_gate.generation && !monitor.papi_code.holds(caller);
    return ready ? thread_state.thread : nullptr;
}

// Call before vfork, or a clone that shares memory.
void expect_shared_memory_child();

// The recording, if this very process has begun one.
recording::Store* own_store();

} // namespace iogauge::runtime
#pragma GCC visibility pop
