#include "core/base/proc.hpp"

#include "core/base/text.hpp"

#include <cerrno>
#include <fcntl.h>

namespace iogauge {
namespace {

void path_in_proc(std::span<char> path, int pid, std::string_view name) {
    if (pid == ProcFile::own_process)
        TextBuilder(path) << "/proc/self/" << name;
    else
        TextBuilder(path) << "/proc/" << static_cast<uint64_t>(pid) << "/" << name;
}

} // namespace

ProcFile::ProcFile(int pid, std::string_view name) {
    char path[96];
    path_in_proc(path, pid, name);
    read(path);
}

void ProcFile::read(const char* path) {
    const long fd = kernel::call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long result = fd;
    constexpr size_t piece = 2048;
    while (result >= 0) {
        result = text_.grow_to(size_ + piece) ? kernel::call(SYS_read, fd, &text_[size_], piece) : -ENOMEM;
        if (result <= 0)
            break;
        kernel::count_own_read(result);
        size_ += result;
    }
    error_ = static_cast<int>(-result);
    if (fd >= 0)
        kernel::call(SYS_close, fd);
}

bool may_read_proc() {
    constexpr long needed[] = {SYS_openat, SYS_read, SYS_close, SYS_mmap, SYS_mremap};
    return std::ranges::all_of(needed, [](long number) { return kernel::may_call(number); });
}

uint32_t pid_namespace_of(int pid) {
    char path[48];
    char target[32];
    path_in_proc(path, pid, "ns/pid");
    const long size =
        kernel::may_call(SYS_readlinkat) ? kernel::call(SYS_readlinkat, AT_FDCWD, path, target, sizeof target) : 0;
    std::string_view name(target, size > 0 ? size - 1 : 0);
    return consume(name, "pid:[") ? static_cast<uint32_t>(parse_count(name).value_or(0)) : 0;
}

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view taken(text.data(), std::min(text.find(separator), text.size()));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

std::string_view take_line(std::string_view& text) {
    return take_until(text, '\n');
}

std::string_view ProcFile::field(std::string_view key) const {
    for (std::string_view rest = text(); !rest.empty();) {
        if (std::string_view line = take_line(rest); consume(line, key) && consume(line, ":")) {
            line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
            return line;
        }
    }
    return {};
}

std::optional<uint64_t> ProcFile::number(std::string_view key, unsigned base) const {
    std::optional<uint64_t> value;
    for (const char digit : field(key)) {
        if (digit < '0' || digit > '9')
            break;
        value = value.value_or(0) * base + static_cast<uint64_t>(digit - '0');
    }
    return value;
}

} // namespace iogauge
