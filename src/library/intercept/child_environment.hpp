// The environment that a measured process gives to a program that it starts. It is changed only if the program could
// not load the library or the library would not know where to record, and never if LD_PRELOAD no longer names the
// library.
#pragma once

#include "core/base/preload.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

class ChildEnvironment {
public:
    ChildEnvironment(const Executable& program, char* const* variables);

    // The memory that `build` needs, or 0 if the environment can be passed on as it is.
    [[nodiscard]] size_t size() const;
    char* const* build(void* memory) const;

private:
    friend class ShellEnvironment;

    bool read_variables();
    void choose_item(const Executable& program);
    [[nodiscard]] size_t preload_size() const;
    // Returns whether any item is left.
    bool write_preload(std::span<char> text) const;

    char* const* variables_;
    size_t count_ = 0;
    char* const* preload_ = nullptr; // the variable LD_PRELOAD, if it names the library
    bool has_output_ = false;
    bool adds_settings_ = false;
    bool changes_item_ = false;
    std::string_view new_item_; // in the library's place; empty to leave the library out
    std::string_view new_suffix_;
};

// `system` and `popen` start a shell with `environ`, so this object changes LD_PRELOAD in `environ` for its own
// lifetime.
class ShellEnvironment {
public:
    ShellEnvironment();
    ~ShellEnvironment();
    ShellEnvironment(const ShellEnvironment&) = delete;
    ShellEnvironment& operator=(const ShellEnvironment&) = delete;

private:
    char* original_ = nullptr;
};

// The value of PATH that execvp goes by.
std::string_view search_path();

} // namespace iogauge::intercept
#pragma GCC visibility pop
