#include "command/cluster/collection.hpp"

#include "command/cluster/live_counters.hpp"
#include "command/launch/budget_file.hpp"
#include "command/launch/lustre_layouts.hpp"
#include "command/launch/pack.hpp"
#include "command/launch/removal.hpp"
#include "command/output/complain.hpp"
#include "core/base/cluster.hpp"
#include "core/base/slurm_files.hpp"
#include "core/recording/account.hpp"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

namespace iogauge::cluster {
namespace {

namespace fs = std::filesystem;
using cli::UnpackedFile;

// One pack is enough to tell whose directory it is, and a job may have thousands.
void check_is_for(const fs::path& directory, const std::string& job) {
    for (const auto& entry : fs::directory_iterator(directory)) {
        if (!recording::is_recording_file(entry.path()))
            continue;
        try {
            if (recording::list_recordings(entry.path()).job == job.substr(0, sizeof(recording::PackHeader::job) - 1))
                return;
        } catch (const recording::BadRecording&) {
            continue;
        }
        throw std::runtime_error(fmt::format("'{}' already holds a recording that is not of job {}; choose another "
                                             "place with -o",
                                             directory.string(), job));
    }
}

void prepare(const fs::path& directory, const std::string& job) {
    struct stat status {};
    if ((mkdir(directory.c_str(), S_IRWXU) != 0 && (errno != EEXIST || !fs::is_directory(directory))) ||
        stat(directory.c_str(), &status) != 0)
        throw std::runtime_error(fmt::format("cannot create '{}': {}", directory.string(), std::strerror(errno)));
    if (status.st_uid != geteuid() && status.st_uid != 0)
        throw std::runtime_error(
            fmt::format("will not collect into '{}': it belongs to user {}", directory.string(), status.st_uid));
    check_is_for(directory, job);
}

// A task that is killed cannot record its end, and its parent is Slurm's, whose plug-in has taken that down.
void add_task_end(UnpackedFile& file, const LocalJob& job) {
    const recording::Header header = file.header();
    if (header.ending != recording::Ending::unknown || header.ns_per_tick <= 0)
        return;
    const fs::path name = job.directory.parent_path() / fmt::format("{}{}", slurm::task_end_prefix, header.pid);
    const Descriptor fd(open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    slurm::TaskEnd end{};
    if (fstat(fd, &status) != 0 || status.st_uid != 0 || read(fd, &end, sizeof end) != sizeof end ||
        end.parent_pid != header.parent_pid || end.boottime_ns < header.start_boottime_ns)
        return;
    recording::ChildEnd seen = recording::ChildEnd::of(header.pid, end.status, {});
    seen.ticks =
        header.start_ticks +
        static_cast<Ticks>(static_cast<double>(end.boottime_ns - header.start_boottime_ns) / header.ns_per_tick);
    file.add_end(seen);
}

// False if its process still runs.
bool collect_file(cli::Pack& pack, const fs::path& path, const LocalJob& job) {
    UnpackedFile file(path);
    try {
        const bool finished = file.is_finished();
        add_task_end(file, job);
        // While the plug-in's job runs, its files are still due to the site's recording.
        pack.add(file, finished,
                 finished && job.running_slurm_job().empty() ? std::vector{path} : std::vector<fs::path>{});
        return finished;
    } catch (const recording::UnbegunRecording&) {
        if (!file.has_writers())
            fs::remove(path);
        return true;
    }
}

// It goes as it is, so that it leaves the node's memory, and the job's reports name it.
void move_damaged_file(const fs::path& path, const fs::path& directory) {
    std::error_code error;
    if (fs::is_regular_file(fs::symlink_status(path, error)))
        fs::copy_file(path, directory / fmt::format("damaged-{}-{}", cli::own_host(), path.filename().string()),
                      fs::copy_options::overwrite_existing, error);
    if (!error)
        fs::remove(path, error);
}

// The archive has given the directory to a group of staff, or to nobody else.
void open_to_group(const fs::path& directory) {
    if ((fs::status(directory).permissions() & fs::perms::group_read) == fs::perms::none)
        return;
    std::error_code ignored; // Another node may be at work on its own files.
    for (const auto& entry : fs::directory_iterator(directory))
        if (entry.path().filename().native().find(cli::own_host()) != std::string::npos && !entry.is_symlink(ignored))
            fs::permissions(entry.path(), fs::perms::group_read, fs::perm_options::add, ignored);
}

} // namespace

bool has_running_process(const LocalJob& job) {
    return std::ranges::any_of(fs::directory_iterator(job.directory), [](const fs::path& path) {
        try {
            return path.extension() == recording::file_suffix && !UnpackedFile(path).is_finished();
        } catch (const recording::BadRecording&) {
            return false;
        }
    });
}

bool collect(const LocalJob& job, const Destination& destination) {
    const fs::path& local = job.directory;
    if (!check_private_directory(local.c_str()))
        throw std::runtime_error(
            fmt::format("will not collect '{}': it is no private directory of user {}", local.string(), geteuid()));
    const Descriptor lock = lock_directory(local);
    prepare(destination.directory, job.id);

    std::signal(SIGXFSZ, SIG_IGN);
    cli::Pack pack(destination.directory, {.job = job.id, .is_durable = true, .caller_holds_lock = true});
    const bool stays = !job.running_slurm_job().empty();
    const std::array own_files{cli::budget_file_in(local), cli::removed_totals_in(local), local / counters_file,
                               local / new_counters_file};
    uint64_t freed = 0;
    size_t running = 0;
    bool all_read = true;
    std::error_code ignored; // Another collector may have finished while this one waited for the lock.
    for (const fs::path& path : fs::directory_iterator(local, ignored)) {
        if (std::ranges::count(own_files, path) != 0)
            continue;
        try {
            if (fs::is_symlink(path))
                throw recording::BadRecording(path, "it is a link");
            const uint64_t stored = cli::stored_memory_of(path);
            const bool has_ended = collect_file(pack, path, job);
            freed += has_ended ? stored : 0;
            running += has_ended ? 0 : 1;
        } catch (const recording::BadRecording& error) {
            cli::complain(error.what());
            all_read = false;
            if (destination.is_in_archive && !stays)
                move_damaged_file(path, destination.directory);
        }
    }
    pack.commit();
    cli::store_layouts_of_node(destination.directory);
    if (destination.is_in_archive) {
        pack.compress();
        open_to_group(destination.directory);
    }
    // The directory goes last, so that a later sweep finishes whatever has failed until here.
    if (running == 0 && !stays) {
        for (const fs::path& file : own_files)
            fs::remove(file, ignored);
        fs::remove(local, ignored);
    } else if (recording::Budget budget; !stays && budget.open(own_files.front().c_str(), 0)) {
        budget.return_stored(freed);
        budget.shared()->first_pid = 0; // Its file may be gone.
    }
    if (running != 0)
        cli::complain(fmt::format(
            "{} of the job's processes still run, and are packed as they stand; collect again later", running));
    return all_read;
}

} // namespace iogauge::cluster
