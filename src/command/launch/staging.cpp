#include "command/launch/staging.hpp"

#include "command/launch/pack.hpp"
#include "command/launch/removal.hpp"
#include "core/base/file_systems.hpp"
#include "core/base/job_place.hpp"
#include "core/base/memory_limits.hpp"

#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statfs.h>

namespace iogauge::cli {

namespace fs = std::filesystem;

bool is_on_network_file_system(const fs::path& directory) {
    struct statfs system {};
    return statfs(directory.c_str(), &system) == 0 && is_network_file_system(system.f_type);
}

std::string launcher_file_name(int rank) {
    return (rank < 0 ? "run" : fmt::format("run-{}", rank)) + recording::file_suffix;
}

std::optional<fs::path> make_local_directory() {
    for (std::string name : {"/dev/shm/iogauge-XXXXXX", "/tmp/iogauge-XXXXXX"})
        if (mkdtemp(name.data()))
            return name;
    return std::nullopt;
}

// A new private directory on a disk, or failing that in memory.
static std::optional<fs::path> make_disk_directory() {
    for (const fs::path parent : {std::string_view("/var/tmp"), {"/tmp"}, find_variable(environ, "TMPDIR")})
        if (std::string name = parent / "iogauge-XXXXXX";
            parent.is_absolute() && !size_of_memory_file_system(parent.c_str()) && mkdtemp(name.data()))
            return name;
    return make_local_directory();
}

std::vector<fs::path> Stage::files() const {
    std::vector<fs::path> files;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(local_, ignored))
        if (entry.path().extension() == recording::file_suffix && !entry.is_symlink(ignored))
            files.push_back(entry.path());
    return files;
}

std::optional<std::string> Stage::retarget(fs::path target) {
    const fs::path old = std::exchange(target_, std::move(target));
    is_target_temporary_ = false;
    std::error_code error;
    fs::remove(recording::pack_of(local_, own_host()), error);
    if (old.empty())
        return std::nullopt;
    fs::copy(old, target_, error);
    if (error)
        return fmt::format("cannot copy the recording to '{}': {}; its earlier processes stay in '{}'",
                           target_.string(), error.message(), old.string());
    fs::remove_all(old, error);
    return std::nullopt;
}

// Ranks in containers can have the same host name and pid, and would replace each other's copies.
fs::path Stage::copy_of(const fs::path& file) const {
    const std::string name = file.filename();
    const bool needs_rank = rank_ >= 0 && name != launcher_file_name(rank_);
    return target_ / ((needs_rank ? fmt::format("rank-{}-", rank_) : "") + name);
}

void Stage::copy_file(const fs::path& file) {
    const UnpackedFile source(file);
    const bool is_final = source.is_finished();
    source.copy_to(copy_of(file));
    if (is_final)
        finished_.insert(file);
}

void Stage::pack_out(const std::vector<fs::path>& files) {
    Pack pack(target_, Pack::Options{});
    for (const fs::path& file : files) {
        try {
            // No later copy will come, even of a process that still runs.
            pack.add(UnpackedFile(file), true, {copy_of(file), file});
        } catch (const recording::UnbegunRecording&) {
            continue;
        }
        finished_.erase(file); // a later process may get the same name
    }
    pack.commit();
}

void Stage::move_out(const std::vector<fs::path>& files, bool packs) {
    if (target_.empty()) {
        target_ = make_disk_directory().value();
        is_target_temporary_ = true;
    }
    if (packs) {
        pack_out(files);
        // The link keeps the local directory a whole recording, for `top` and in case the launcher is killed.
        if (std::error_code exists_already; is_target_temporary_)
            fs::create_symlink(recording::pack_of(target_, own_host()), recording::pack_of(local_, own_host()),
                               exists_already);
        return;
    }
    // The files go all at once, because each removal makes those who count the whole job start over.
    std::vector<fs::path> moved;
    try {
        for (const fs::path& file : files) {
            copy_file(file);
            // Under a name that no later process with the same id will take.
            const fs::path copy = copy_of(file);
            const int64_t start = recording::read_header({file}).start_realtime_ns;
            fs::rename(copy, fs::path(copy).replace_extension(fmt::format("{}{}", start, recording::file_suffix)));
            finished_.erase(file);
            moved.push_back(file);
        }
    } catch (const std::exception&) {
        remove_process_files(moved);
        throw;
    }
    remove_process_files(moved);
}

std::optional<std::string> Stage::copy_out() {
    std::optional<std::string> failure;
    for (const fs::path& file : files()) {
        try {
            if (!finished_.contains(file))
                copy_file(file);
        } catch (const recording::UnbegunRecording&) {
            continue;
        } catch (const std::exception& error) {
            failure = failure.value_or(error.what());
        }
    }
    return failure;
}

} // namespace iogauge::cli
