// What made a finding's calls: the language, the library, and whether the user can change the program.
#pragma once

#include "command/analysis/findings/symptoms.hpp"
#include "command/analysis/job.hpp"

namespace iogauge::analysis {

struct Origin {
    std::string_view language; // empty if unknown
    std::string_view library;  // or a well-known tool; empty if there is none
    bool is_packaged = false;
};

bool is_interpreter(std::string_view program);
// Whether the program came with the system, and is no interpreter or shell.
bool is_system_tool(std::string_view program);

// Empty if unknown.
std::string_view name_of(recording::Language language);

// `site` is null if no stacks were recorded.
Origin origin_of(const Job& job, const std::string& program, std::string_view file, const CallSiteRow* site);

} // namespace iogauge::analysis
