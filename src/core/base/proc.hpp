// Reading /proc with the monitor's own system calls.
#pragma once

#include "core/base/mapped_vector.hpp"

#include <optional>
#include <string_view>

namespace iogauge {

// The text of /proc/PID/NAME.
class ProcFile {
public:
    static constexpr int own_process = -1;

    ProcFile(int pid, std::string_view name);
    // Any other small file of the kernel's.
    explicit ProcFile(const char* path) { read(path); }

    // 0, or the errno value with which reading failed.
    [[nodiscard]] int error() const { return error_; }
    [[nodiscard]] std::string_view text() const { return {text_.items().data(), size_}; }

    // What follows "key:" and blanks, at the start of a line.
    [[nodiscard]] std::string_view field(std::string_view key) const;
    [[nodiscard]] std::optional<uint64_t> number(std::string_view key, unsigned base = 10) const;

private:
    void read(const char* path);

    MappedVector<char> text_;
    size_t size_ = 0;
    int error_ = 0;
};

// Whether the program's seccomp filters allow the calls that ProcFile makes.
bool may_read_proc();

// The namespace's inode number, or 0 if it cannot be read.
uint32_t pid_namespace_of(int pid);

// Takes the first line off `text`.
std::string_view take_line(std::string_view& text);
std::string_view take_until(std::string_view& text, char separator);

} // namespace iogauge
