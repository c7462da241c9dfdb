#include "command/cluster/archive.hpp"

#include "command/load/descriptor.hpp"

#include <cstring>
#include <fcntl.h>
#include <fmt/chrono.h>
#include <random>
#include <sys/stat.h>

namespace iogauge::cluster {
namespace {

namespace fs = std::filesystem;

// Schedulers use ids again. One that comes back after this long is another job, and not a requeued one.
constexpr time_t longest_job_seconds = time_t{60} * 24 * 60 * 60;
constexpr int most_attempts = 100;

[[noreturn]] void fail(const fs::path& path) {
    throw std::runtime_error(fmt::format("cannot create '{}': {}", path.string(), std::strerror(errno)));
}

std::optional<struct stat> status_of(const fs::path& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

// In a sticky directory, nobody else can move or remove what the collector has made.
void check_root(const fs::path& root, const LocalJob& job) {
    // In an epilog, a missing archive is one that is not mounted, and one made here would be hidden later.
    if (job.user == geteuid() && mkdir(root.c_str(), S_IRWXU) == 0)
        chmod(root.c_str(), 0755);
    const auto named = status_of(root.has_filename() ? root : root.parent_path());
    if (!named)
        throw std::runtime_error(fmt::format("cannot use the archive '{}': {}", root.string(), std::strerror(errno)));
    struct stat status {};
    if ((named->st_uid != 0 && named->st_uid != geteuid()) || stat(root.c_str(), &status) != 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0))
        throw std::runtime_error(fmt::format("will not use '{}' as an archive: it must be a directory of user {}, and "
                                             "either sticky or writable by nobody else",
                                             root.string(), geteuid()));
}

void move_aside(const fs::path& path) {
    const std::string aside = fmt::format("{}.moved-{:08x}", path.string(), std::random_device()());
    if (rename(path.c_str(), aside.c_str()) != 0 && errno != ENOENT)
        fail(path);
}

void make_day(const fs::path& day) {
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
        if (mkdir(day.c_str(), 0755) != 0 && errno != EEXIST)
            fail(day);
        const auto status = status_of(day);
        if (status && S_ISDIR(status->st_mode) && status->st_uid == geteuid()) {
            if ((status->st_mode & 0777) != 0755) // whatever the umask
                chmod(day.c_str(), 0755);
            return;
        }
        move_aside(day);
    }
    fail(day);
}

// The link is made first, so that nodes whose days differ agree on one. Returns the place, relative to the root.
fs::path agree_on_place(const fs::path& link, const fs::path& todays, bool is_vouched_for) {
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
        if (symlink(todays.c_str(), link.c_str()) == 0)
            return todays;
        if (errno != EEXIST)
            fail(link);
        const auto status = status_of(link);
        const bool is_own = status && status->st_uid == geteuid();
        std::error_code ignored;
        fs::path earlier = is_own ? fs::read_symlink(link, ignored) : fs::path();
        const bool is_same_user = earlier.filename() == todays.filename();
        if (is_same_user && time(nullptr) - status->st_mtime < longest_job_seconds)
            return earlier;
        if (status && !is_same_user && (!is_vouched_for || (is_own && S_ISDIR(status->st_mode))))
            break;
        if (!earlier.empty())
            unlink(link.c_str());
        else if (status)
            move_aside(link);
    }
    return todays;
}

std::string file_name_for(std::string id) {
    constexpr size_t longest = 200;
    std::ranges::replace(id, '/', '_');
    return (id.starts_with('.') ? "_" : "") + id.substr(0, longest);
}

} // namespace

fs::path prepare_place(const Archive& archive, const LocalJob& job, bool is_vouched_for) {
    check_root(archive.root, job);
    const std::string name = file_name_for(job.id);
    const time_t now = time(nullptr);
    const std::string todays = fmt::format("{:%F}/{}.{}", *std::localtime(&now), name, job.user);
    fs::path place = archive.root / agree_on_place(archive.root / name, todays, is_vouched_for);
    make_day(place.parent_path());
    if (mkdir(place.c_str(), S_IRWXU) != 0 && errno != EEXIST)
        fail(place);
    // With the set-group-id bit, the files get the staff's group although the user is not in it.
    const Descriptor directory(open(place.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (directory < 0 || fchown(directory, job.user, archive.group.value_or(-1)) != 0 ||
        (archive.group && fchmod(directory, 02750) != 0))
        fail(place);
    return place;
}

} // namespace iogauge::cluster
