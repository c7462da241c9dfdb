// The main counters as software-defined events, for a libpapi that lacks the component.
#include "core/base/text.hpp"
#include "library/control/event_set.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/streams.hpp"

#include <dlfcn.h>

namespace iogauge::control {
namespace {

using runtime::monitor;
using runtime::Switch;

// From PAPI's sde_lib.h.
constexpr int sde_delta = 0x00;
constexpr int sde_instant = 0x10;
constexpr int sde_long_long = 0;
using Callback = long long (*)(void*);
using Init = void*(const char*);
using Register = int(void*, const char*, int, int, Callback, void*);
using Describe = int(void*, const char*, const char*);

template <bool whole_process>
long long read_event(void* argument) {
    const auto& event = *static_cast<const Event*>(argument);
    runtime::Thread* own = runtime::find_thread(nullptr);
    if (!own)
        return -1;
    runtime::settle_own_streams(*own);
    uint64_t count = 0;
    for (const runtime::Thread* thread = monitor.process.threads.first(); thread; thread = thread->next)
        if (whole_process || thread == own)
            count += event.formula().of_totals(*thread->totals);
    return Scale(event.unit, (event.needs & needs_clock) != 0 ? own_ns_per_tick() : 0)(count);
}

bool is_wanted() {
    if (monitor.settings.sde != Switch::unset)
        return monitor.settings.sde == Switch::on;
    // Under `iogauge run` the program's PAPI is left as it is. A libpapi with the component names this library.
    bool plain_papi = false;
    if (!monitor.settings.output && monitor.papi_code.size != 0)
        for_each_loaded_object([&](const LoadedObject& object) {
            plain_papi |= object.file_name().starts_with("libpapi.so") && !object.has_auxiliary_filter();
        });
    return plain_papi;
}

void register_events() {
    // Debian's name first, then that of PAPI's own build.
    if (!find_symbol("papi_sde_init") && !libc::open_library("libsde.so.1", RTLD_NOW | RTLD_GLOBAL))
        libc::open_library("libsde.so", RTLD_NOW | RTLD_GLOBAL);
    auto* init = reinterpret_cast<Init*>(find_symbol("papi_sde_init"));
    auto* add = reinterpret_cast<Register*>(find_symbol("papi_sde_register_counter_cb"));
    auto* describe = reinterpret_cast<Describe*>(find_symbol("papi_sde_describe_counter"));
    if (!init || !add || !describe || !runtime::activate_monitor(false))
        return;
    begin_measuring_clock();
    fetch_add(monitor.clock_users, 1);
    void* library = init("iogauge");
    for (const Event& event : all_events()) {
        // PAPI subtracts two readings, which would make means and levels wrong. It also does not say when an event is
        // in use, which probing for blocked calls needs to know.
        if (!event.formula().of_totals || event.behaviour != Behaviour::sum || (event.needs & needs_probe) != 0)
            continue;
        char thread_name[96];
        TextBuilder(thread_name) << "THREAD_" << event.name;
        add(library, event.name, sde_delta, sde_long_long, read_event<true>, const_cast<Event*>(&event));
        add(library, thread_name, sde_instant, sde_long_long, read_event<false>, const_cast<Event*>(&event));
        describe(library, event.name, event.description);
        describe(library, thread_name, event.description);
    }
}

// After the constructor in src/library/intercept.
__attribute__((constructor(102))) void offer_events() {
    const int saved_errno = errno;
    if (is_wanted())
        register_events();
    errno = saved_errno;
}

} // namespace
} // namespace iogauge::control
