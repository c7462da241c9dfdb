// All that is known about one measured process. Function replacement has one of these, and the tracer has one for each
// process that it traces.
#pragma once

#include "library/runtime/devices.hpp"
#include "library/runtime/inspector.hpp"
#include "library/runtime/open_files.hpp"
#include "library/runtime/options.hpp"
#include "library/runtime/thread_slots.hpp"

namespace iogauge::runtime {

// The asynchronous requests that have not completed yet, in lists by hash. See requests.hpp.
struct PendingRequest;
struct PendingRequests {
    static constexpr int list_bits = 6;
    struct List {
        PendingRequest* first = nullptr;
        int32_t unused = 0;
    };
    List lists[1 << list_bits];
    uint32_t count = 0;
};

struct MappingList;
namespace uring {
struct KnownRing;
}

// All zeroes before `begin`, so that one in static memory costs no page until it is used.
class Process {
public:
    // Call once `store` is open. In a forked child, call again with the new store: descriptors keep their names.
    void begin(const Inspector& inspector, bool tells_files_apart, const Options& wanted);
    // Only for a process that nothing uses any more.
    void end();

    template <class T>
    T* make() {
        T* made = descriptors.arena().make<T>();
        if (!made)
            store.note(recording::could_not_grow);
        return made;
    }

    void start_telling_files_apart();
    [[nodiscard]] bool tells_files_apart() const { return tells_files_apart_; }
    [[nodiscard]] const Inspector& inspector() const { return *inspector_; }

private:
    const Inspector* inspector_ = nullptr;
    bool tells_files_apart_ = false;

public:
    Options options;
    uint32_t file_totals_users = 0; // see file_totals.hpp
    recording::Store store;
    PendingRequests requests;
    bool sees_libaio = false; // Its system calls reach the wrappers. A forked child keeps this, as it keeps the rings.
    uring::KnownRing* rings = nullptr;
    uint64_t awaited_rings = 0; // those with requests under way
    MappingList* mappings = nullptr;
    Devices devices;
    ThreadSlots threads;
    OpenFiles open_files;
    FileNames names;
    DescriptorTable descriptors; // last, since most of its pages are never touched
};

} // namespace iogauge::runtime
