// The IOGAUGE_* variables, read once and copied: programs clear and overwrite their environment.
#pragma once

#include "core/base/job_place.hpp"
#include "library/runtime/options.hpp"

#include <climits>
#include <span>

namespace iogauge::recording {
class Store;
}

namespace iogauge::runtime {

enum class Switch : uint8_t { unset, off, on };

// All zeroes before `read`.
class Settings {
public:
    void read();
    // Notes each variable whose value could not be followed, so that the report can name it.
    void record_unread(recording::Store& store) const;

    const char* output = nullptr;  // an absolute directory; null when nothing is to be recorded
    const char* library = nullptr; // its own absolute path
    const char* spill = nullptr;   // the launcher's file
    bool is_cluster_wide = false;  // `output` is the job's own directory, which is yet to be made or checked
    uint32_t process_limit = 0;    // in that directory
    bool excludes_programs = false;
    bool is_script = false;
    // In both, each word has its NUL.
    std::string_view command_line;
    std::string_view job_variables;
    Options options;
    std::optional<JobPlace> place; // an optional, to stay all zeroes
    Switch stdio_hooks = Switch::unset;
    Switch rebinding = Switch::unset;
    Switch sde = Switch::unset;
    Switch python_lines = Switch::unset;

    // "NAME=value", for a child that has kept LD_PRELOAD but lost the rest.
    [[nodiscard]] std::span<char* const> variables() const { return {variables_, variable_count_}; }

private:
    [[nodiscard]] const char* find_job_directory(char* const* variables);
    [[nodiscard]] bool is_excluded() const;
    void read_command_line();
    void keep(char*& entry);
    const char* keep_library_path();
    [[nodiscard]] const char* value_of(const Variable& wanted) const;
    std::optional<uint64_t> read_value(const Variable& variable);
    uint64_t read_number(const Variable& variable);
    Switch read_switch(const Variable& variable);

    struct Unread {
        const Variable* variable;
        uint64_t used;
    };

    size_t unread_count_ = 0;
    Unread unread_[12] = {};
    size_t variable_count_ = 0;
    size_t text_used_ = 0;
    char* variables_[24] = {};
    char text_[3 * PATH_MAX] = {};
};

} // namespace iogauge::runtime
