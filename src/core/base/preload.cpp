#include "core/base/preload.hpp"

#include "core/base/kernel.hpp"

#include <alloca.h>
#include <climits>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace iogauge {
namespace {

// As much of a file as the kernel reads to tell its format.
constexpr size_t head_size = 256;

bool is_executable_file(int directory, const char* path) {
    struct stat status {};
    return kernel::call(SYS_newfstatat, directory, path, &status, AT_EMPTY_PATH) == 0 && S_ISREG(status.st_mode) &&
           (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
}

bool read_head(int directory, const char* path, std::span<char> head) {
    char link[32];
    if (path[0] == '\0') // the descriptor may be one that cannot be read
        path = (TextBuilder(link) << "/proc/self/fd/" << static_cast<uint64_t>(directory)).c_str();
    const long fd = kernel::call(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    kernel::count_own_read(kernel::call(SYS_read, fd, head.data(), head.size()));
    kernel::call(SYS_close, fd);
    return true;
}

Platform platform_of_file(int directory, const char* path, int interpreters_left) {
    alignas(Elf64_Ehdr) char head[head_size + 1] = {};
    if (is_executable_file(directory, path) && !read_head(directory, path, {head, head_size}))
        return Platform::unknown;
    if (std::memcmp(head, ELFMAG, SELFMAG) == 0) {
        const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(head);
        return head[EI_CLASS] == ELFCLASS64 && header.e_machine == arch::elf_machine ? Platform::own : Platform::other;
    }
    std::string_view line = head;
    if (interpreters_left == 0 || !consume(line, "#!"))
        return Platform::own;
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    head[line.data() - head + std::min(line.find_first_of(" \t\n"), line.size())] = '\0';
    return line.empty() ? Platform::own : platform_of_file(AT_FDCWD, line.data(), interpreters_left - 1);
}

bool can_be_opened(const char* library) {
    // faccessat ignores the capabilities that exec will drop, and openat also applies the rules of security modules.
    if (kernel::call(SYS_faccessat, AT_FDCWD, library, R_OK) != 0)
        return false;
    const long fd = kernel::call(SYS_openat, AT_FDCWD, library, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fd == -EMFILE; // exec may close some descriptors
    struct statfs system {};
    if (kernel::may_call(SYS_fstatfs))
        kernel::call(SYS_fstatfs, fd, &system);
    kernel::call(SYS_close, fd);
    return (system.f_flags & ST_NOEXEC) == 0;
}

// Stacks may be small, so a path gets only the space that it needs.
template <class Use>
__attribute__((noinline)) auto with_path(std::initializer_list<std::string_view> parts, Use use) {
    size_t size = 1;
    for (const std::string_view part : parts)
        size = std::min<size_t>(size + part.size(), PATH_MAX);
    TextBuilder path({static_cast<char*>(alloca(size)), size});
    for (const std::string_view part : parts)
        path << part;
    return use(path.c_str());
}

} // namespace

std::string_view take_preload_item(std::string_view& list) {
    constexpr std::string_view separators = " :";
    list.remove_prefix(std::min(list.find_first_not_of(separators), list.size()));
    const std::string_view item(list.data(), std::min(list.find_first_of(separators), list.size()));
    list.remove_prefix(item.size());
    return item;
}

bool names_library(std::string_view item) {
    item.remove_prefix(item.rfind('/') + 1);
    return item.starts_with("libiogauge.so");
}

bool can_be_preloaded(std::string_view library) {
    return with_path({library}, can_be_opened);
}

Platform platform_of(const Executable& program) {
    constexpr int most_interpreters = 4; // as in the kernel
    if (!program.search_path || std::strchr(program.path, '/'))
        return platform_of_file(program.directory, program.path, most_interpreters);
    for (std::string_view rest = *program.search_path;;) {
        const std::string_view folder(rest.data(), std::min(rest.find(':'), rest.size()));
        const auto verdict = with_path({folder.empty() ? "." : folder, "/", program.path}, [](const char* path) {
            return is_executable_file(AT_FDCWD, path)
                       ? std::optional(platform_of_file(AT_FDCWD, path, most_interpreters))
                       : std::nullopt;
        });
        if (verdict || folder.size() == rest.size())
            return verdict.value_or(Platform::own);
        rest.remove_prefix(folder.size() + 1);
    }
}

bool has_platform_names(std::string_view library) {
    return with_path({library, "-i686"}, can_be_opened);
}

} // namespace iogauge
