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
    bool whole_job = false;        // If so, `whole_process` is set too.
    const char* glob = "";         // empty for all files
    const char* dataset_glob = ""; // empty for all datasets
    int pid = 0;                   // 0 for the calling process
    uint32_t window_ms = 0;

    [[nodiscard]] bool is_of_datasets() const {
        return event->family == Family::field && event->layer == IoLayer::dataset;
    }
    // The event's Needs, and those that a path adds.
    [[nodiscard]] uint16_t needs() const {
        if (glob[0] == '\0')
            return event->needs;
        return event->needs | needs_files | (event->path_use == PathUse::file_totals ? needs_file_totals : 0);
    }
};

// It holds no pointer, for the same reason as an Event.
struct Qualifier {
    char example[16];
    char help[128];
};
std::span<const Qualifier> qualifiers();

// Both are safe in any thread. `reason` is set when the status is IOGAUGE_EXPLAINED.
iogauge_status find_code(std::string_view name, unsigned& code, const char*& reason);
std::optional<EventRequest> request_of(unsigned code);

} // namespace iogauge::control
