#include "command/jobs/inputs.hpp"

#include "command/jobs/summary.hpp"
#include "command/load/stored.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <fstream>
#include <sys/stat.h>

namespace iogauge::jobs {
namespace {

namespace fs = std::filesystem;

struct stat status_of(const fs::path& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0)
        throw recording::BadRecording(path, std::strerror(errno));
    return status;
}

std::string version_of(const fs::path& file, const struct stat& status) {
    return fmt::format("{} {} {} {}\n", file.native(), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

bool is_darshan_name(const std::string& name) {
    return name.ends_with(".darshan") || name.ends_with(".darshan.gz");
}

bool is_database(const fs::path& file) {
    std::string start(16, ' ');
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
    return start.starts_with("SQLite format 3");
}

void add_file(Inputs& found, const fs::path& file, const struct stat& status) {
    found.jobs.push_back({file, false, status.st_uid, fingerprint_of(version_of(file, status))});
}

// Returns the directories below it that are still to be searched.
std::vector<fs::path> search(Inputs& found, const fs::path& directory) {
    std::error_code error;
    std::vector<fs::path> entries(fs::directory_iterator(directory, error), {});
    if (error)
        throw recording::BadRecording(directory, error.message());
    std::ranges::sort(entries);
    std::vector<fs::path> below;
    std::string versions;
    uid_t owner = 0;
    for (const fs::path& path : entries) {
        struct stat status {};
        if (path.filename().native().starts_with('.') || lstat(path.c_str(), &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode)) {
            below.push_back(path);
        } else if (S_ISREG(status.st_mode) && recording::is_recording_file(path)) {
            versions += version_of(path, status);
            owner = std::max(owner, status.st_uid);
        } else if (S_ISREG(status.st_mode) && is_darshan_name(path)) {
            add_file(found, path, status);
        }
    }
    if (!versions.empty())
        found.jobs.push_back({directory, true, owner, fingerprint_of(versions)});
    return below;
}

void add_named(Inputs& found, const fs::path& named) {
    const auto attempt = [&](const auto& step) {
        try {
            step();
        } catch (const std::runtime_error& error) {
            found.errors.emplace_back(error.what());
        }
    };
    std::vector<fs::path> directories;
    attempt([&] {
        // A shell's `*` names planted links too.
        const struct stat own = status_of(named.has_filename() ? named : named.parent_path());
        if (S_ISLNK(own.st_mode) && geteuid() == 0 && own.st_uid != 0)
            throw recording::BadRecording(named, fmt::format("it is a link that user {} has made", own.st_uid));
        const fs::path path = fs::canonical(named);
        const struct stat status = status_of(path);
        if (S_ISDIR(status.st_mode))
            directories.push_back(path);
        else if (!S_ISREG(status.st_mode))
            throw recording::BadRecording(named, "not a regular file");
        else if (is_database(path))
            found.databases.push_back(path);
        else
            add_file(found, path, status);
    });
    for (size_t index = 0; index < directories.size(); ++index)
        attempt([&] { std::ranges::move(search(found, directories[index]), std::back_inserter(directories)); });
}

} // namespace

Inputs find_inputs(const std::vector<std::string>& named) {
    Inputs found;
    for (const std::string& name : named)
        add_named(found, name);
    return found;
}

} // namespace iogauge::jobs
