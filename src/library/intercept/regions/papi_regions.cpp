// The regions of PAPI's high-level API are timer states too, whichever libpapi the program has.
#include "library/intercept/regions/slot.hpp"
#include "library/loader/loaded_object.hpp"

namespace iogauge::intercept {
namespace {

using RegionCall = int(const char*);

// The last lookup of one function in one thread. It holds until another object is loaded.
struct Lookup {
    uint64_t objects;
    AddressRange callers;
    RegionCall* function;
};

// A process may have two copies of libpapi, each loaded privately. A call must reach the one that its caller links.
IOGAUGE_COLD RegionCall* find_next(const char* name, const std::optional<LoadedObject>& caller) {
    void* tool = nullptr;
    void* linked = nullptr;
    void* following = nullptr;
    void* preceding = nullptr;
    bool follows_own = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        follows_own = follows_own || object.is_own();
        void* address = object.is_own() ? nullptr : object.address_of(name);
        if (!address)
            return;
        // A tool that is preloaded after this library stays in the chain, and one before it has been passed already.
        if (!object.definition("PAPI_library_init"))
            tool = tool || !follows_own || (caller && *caller == object) ? tool : address;
        else if (caller && (*caller == object || caller->needs(object)))
            linked = address;
        else if (follows_own)
            following = following ? following : address;
        else
            preceding = address;
    });
    for (void* address : {tool, linked, following, preceding})
        if (address)
            return reinterpret_cast<RegionCall*>(address);
    return nullptr;
}

int call_next(Lookup& last, const char* name, const void* caller, const char* region) {
    constexpr int not_supported = -18; // PAPI_ENOSUPP
    const int saved_errno = errno;
    if (const uint64_t objects = objects_loaded(); last.objects != objects || !last.callers.holds(caller)) {
        const auto object = object_holding(caller);
        last = {objects, object ? object->extent() : AddressRange{}, find_next(name, object)};
    }
    errno = saved_errno;
    return last.function ? last.function(region) : not_supported;
}

} // namespace

// PAPI's result does not matter: it fails on a machine without hardware counters, where the region is still of use.
extern "C" IOGAUGE_EXPORT int PAPI_hl_region_begin(const char* region) { // NOLINT(readability-identifier-naming)
    static constinit thread_local Lookup last __attribute__((tls_model("initial-exec"))) = {};
    start_library();
    const int result = call_next(last, "PAPI_hl_region_begin", __builtin_return_address(0), region);
    if (region)
        with_regions([&](ThreadRegions& slot) { slot.enter(slot.state(region, MpiKind::other), true); });
    return result;
}

extern "C" IOGAUGE_EXPORT int PAPI_hl_region_end(const char* region) { // NOLINT(readability-identifier-naming)
    static constinit thread_local Lookup last __attribute__((tls_model("initial-exec"))) = {};
    start_library();
    if (region)
        with_regions([&](ThreadRegions& slot) { slot.exit(region); });
    return call_next(last, "PAPI_hl_region_end", __builtin_return_address(0), region);
}

} // namespace iogauge::intercept
