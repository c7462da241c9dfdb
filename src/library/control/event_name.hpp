// Event names with qualifiers, and the codes that stand for them.
#pragma once

#include "core/model/event.hpp"
#include "iogauge/provider.h"

#include <optional>

namespace iogauge::control {

struct EventRequest {
    const char* name = nullptr; // as it was written
    const Event* event = nullptr;
    bool whole_process = false;
    const char* glob = ""; // empty for all files
    int pid = 0;           // 0 for the calling process
    uint32_t window_ms = 0;
};

struct Qualifier {
    const char* example;
    const char* help;
    bool only_for_files;
};
std::span<const Qualifier> qualifiers();

// Safe in any thread.
iogauge_status find_code(std::string_view name, unsigned& code);
std::optional<EventRequest> request_of(unsigned code);

} // namespace iogauge::control
