#include "library/runtime/process.hpp"

namespace iogauge::runtime {

void Process::begin(const Inspector& inspector, bool tells_files_apart, const Options& wanted) {
    inspector_ = &inspector;
    options = wanted;
    tells_files_apart_ = tells_files_apart && !store.is_spilling();
    requests = {};
    devices = {};
    descriptors.arena().account = &store.budget;
    threads.reset(*this);
    names.reset(*this);
    open_files.reset(*this);
}

void Process::end() {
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
