#include "library/intercept/mpi/pcontrol.hpp"

#include "core/recording/call_sites.hpp"
#include "core/recording/walk.hpp"
#include "library/intercept/mpi/call.hpp"

namespace iogauge::intercept::mpi {

constinit bool is_paused = false;
constinit void* quick_functions[runtime::most_mpi_functions][2] IOGAUGE_APART = {};

namespace {

using recording::Kind;

void pause_calls() {
    store(is_paused, true);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    for (auto& entries : quick_functions)
        for (void*& entry : entries)
            store(entry, nullptr);
}

template <class T>
T& payload_of(const recording::Record& record) {
    return *reinterpret_cast<T*>(const_cast<std::byte*>(record.payload));
}

// PAPI and the timer states read the functions' counters, so those are marked and not cleared.
bool reset_record(const recording::Record& record) {
    if (record.tag.kind() == Kind::mpi_calls) {
        auto& calls = payload_of<MpiCallsRecord>(record);
        calls.before_reset = calls.all;
    } else if (record.tag.kind() == Kind::mpi_peer) {
        payload_of<MpiPeer>(record) = {};
    } else if (record.tag.kind() == Kind::mpi_thread) {
        payload_of<MpiThread>(record).message_sizes = {};
    } else if (record.tag.kind() == Kind::site_totals) {
        if (auto& site = payload_of<recording::CallSiteTotals>(record); site.family == StateFamily::mpi)
            site.calls = site.failures = site.bytes = site.time = 0;
    }
    return true;
}

// The levels are mpiP's. Its 3 and 4 write a report, which `iogauge report` can do at any time.
void obey(int level, const void* caller) {
    if (level == 0) {
        pause_calls();
    } else if (level == 2) {
        uint64_t offset = sizeof(recording::Header);
        if (recording::Store& store = monitor.process.store; enter(caller) && !store.is_spilling())
            walk(store, offset, reset_record);
    } else if (level != 3 && level != 4) {
        store(is_paused, false);
    }
}

// The call goes on, because another tool may be listening too. Some take further arguments, such as a region's name.
int control(void*& known_next, const char* name, const Arguments& arguments, const void* caller) {
    const auto [next, target] = route_of(known_next, name, caller);
    if (target == Route::measured_mpi)
        obey(static_cast<int>(arguments[0]), caller);
    if (!next)
        return 0;
    return std::apply([next = next](auto... words) { return reinterpret_cast<int (*)(Word, ...)>(next)(words...); },
                      arguments);
}

} // namespace

void allow_quick_calls(void*& entry, void* next) {
    if (!next || load(is_paused))
        return;
    store(entry, next);
    // Another thread may have begun a pause, and have passed this entry already.
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (load(is_paused))
        store(entry, nullptr);
}

// These have no row in events/mpi.tsv, because they speak to tools and are not counted as calls.
extern "C" IOGAUGE_EXPORT int MPI_Pcontrol(Word level, Word a, Word b, Word c, Word d, Word e) {
    static constinit void* next = nullptr;
    return control(next, "MPI_Pcontrol", {level, a, b, c, d, e}, __builtin_return_address(0));
}

extern "C" IOGAUGE_EXPORT int PMPI_Pcontrol(Word level, Word a, Word b, Word c, Word d, Word e) {
    static constinit void* next = nullptr;
    return control(next, "PMPI_Pcontrol", {level, a, b, c, d, e}, __builtin_return_address(0));
}

} // namespace iogauge::intercept::mpi
