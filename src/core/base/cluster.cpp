#include "core/base/cluster.hpp"

#include "core/base/kernel.hpp"
#include "core/base/text.hpp"
#include "core/model/variables.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace iogauge {

bool name_job_directory(std::span<char> path, char* const* variables, uint64_t user, std::string_view job) {
    const std::string_view chosen = find_variable(variables, variables::local_directory.name);
    TextBuilder text(path);
    text << (chosen.empty() ? default_local_directory : chosen) << "/iogauge-" << user << "-job-";
    for (const char& letter : job)
        text << (letter == '/' ? "_" : std::string_view(&letter, 1));
    return text.fits() && path[0] == '/';
}

std::optional<uint64_t> check_private_directory(const char* path) {
    struct stat status {};
    if (kernel::call(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != kernel::call(SYS_geteuid) || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        return std::nullopt;
    // The number of files is estimated from the directory's size, because listing them gets slower as they grow in
    // number. The estimate is exact in tmpfs and rough elsewhere.
    constexpr uint64_t bytes_an_entry = 20;
    constexpr uint64_t block = 4096;
    const uint64_t when_empty = status.st_size % block == 0 ? block : 2 * bytes_an_entry;
    return (std::max<uint64_t>(status.st_size, when_empty) - when_empty) / bytes_an_entry;
}

std::optional<uint64_t> make_private_directory(const char* path) {
    if (const auto files = check_private_directory(path))
        return files;
    if (kernel::call(SYS_mkdirat, AT_FDCWD, path, S_IRWXU) == 0)
        kernel::call(SYS_fchmodat, AT_FDCWD, path, S_IRWXU); // whatever the program's umask
    return check_private_directory(path);
}

} // namespace iogauge
