// The system calls with which a program can come into conflict with its patches.
#pragma once

#include "library/loader/loaded_object.hpp"
#include "library/runtime/system_calls.hpp"

#include <vector>

namespace iogauge::trap {

struct Disturbance {
    bool forbids_patches = false; // wherever they are
    bool may_forbid_clock = false;
    std::vector<AddressRange> changed = {}; // Their contents move, or get another protection.
    AddressRange unmapped = {};
};

Disturbance disturbance_of(const runtime::SystemCall& call);

} // namespace iogauge::trap
