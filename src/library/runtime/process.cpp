#include "library/runtime/process.hpp"

#include "library/runtime/mappings.hpp"
#include "library/runtime/uring/rings.hpp"

namespace iogauge::runtime {

void Process::begin(const Inspector& inspector, bool tells_files_apart, const Options& wanted) {
    inspector_ = &inspector;
    options = wanted;
    tells_files_apart_ = tells_files_apart && !store.is_spilling();
    requests = {};
    rings = nullptr; // A forked child does not know what its parent goes on to do with them.
    awaited_rings = 0;
    devices = {};
    descriptors.arena().account = &store.budget;
    threads.reset(*this);
    names.reset(*this);
    open_files.reset(*this);
    inherit_mappings(*this);
}

void Process::end() {
    uring::release_rings(*this);
    release_mappings(*this);
    store.close();
    descriptors.arena().release();
}

void Process::start_telling_files_apart() {
    if (tells_files_apart_)
        return;
    tells_files_apart_ = true;
    descriptors.forget_range(0, UINT32_MAX);
}

} // namespace iogauge::runtime
