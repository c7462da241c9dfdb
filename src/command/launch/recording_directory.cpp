#include "command/launch/recording_directory.hpp"

#include "command/launch/job_id.hpp"
#include "command/launch/pack.hpp"
#include "command/output/complain.hpp"
#include "core/base/cluster.hpp"
#include "core/base/scheduler.hpp"
#include "core/base/text.hpp"

#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <fmt/chrono.h>
#include <fnmatch.h>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

std::tm local_time() {
    const std::time_t seconds = std::time(nullptr);
    std::tm parts{};
    localtime_r(&seconds, &parts);
    return parts;
}

namespace fs = std::filesystem;

bool is_marker(const fs::directory_entry& entry) {
    std::error_code ignored;
    return fnmatch("job-[0-9]*-ranks-*", entry.path().filename().c_str(), 0) == 0 && entry.file_size(ignored) == 0;
}

std::string numbered(const std::string& name, int number) {
    return number == 1 ? name : fmt::format("{}-{}", name, number);
}

// `failure` is the message without its remedy, for the case that another place is tried.
class CannotRecord : public std::runtime_error {
public:
    CannotRecord(const std::string& failure, const std::string& remedy)
        : std::runtime_error(failure + "; " + remedy), failure(failure) {}
    std::string failure;
};

class Occupied : public CannotRecord {
public:
    explicit Occupied(const std::string& directory)
        : CannotRecord(fmt::format("'{}' already holds a recording", directory),
                       "remove it, or choose another place with -o") {}
};

[[noreturn]] void fail(const std::string& what, int error, const std::string& remedy) {
    const std::string message = fmt::format("{}: {}", what, std::strerror(error));
    if (error == ENOSPC || error == EDQUOT || error == EFBIG)
        throw DiskFull(message);
    throw CannotRecord(message, remedy);
}

} // namespace

void RecordingDirectory::make_directory() {
    const std::string& name = options_.directory;
    made_directory_ = mkdir(name.c_str(), 0700) == 0;
    if (!made_directory_ && errno != EEXIST) {
        const int error = errno;
        const std::string parent = fs::path(name).lexically_normal().parent_path();
        fail(fmt::format("cannot create '{}'", name), error,
             error == ENOENT ? fmt::format("create '{}' or choose another place with -o", parent)
                             : "choose another place with -o");
    }
    // A default name may be anybody's. Only a rank expects to find the directory there, made by another rank.
    if (struct stat found{};
        !made_directory_ && !is_named_by_user_ &&
        (!is_shared_ || lstat(name.c_str(), &found) != 0 || !S_ISDIR(found.st_mode) || found.st_uid != geteuid()))
        throw Occupied(name);
    std::error_code error;
    directory_ = fs::canonical(name, error);
    if (error)
        fail(fmt::format("cannot record in '{}'", name), error.value(), "choose another place with -o");
}

// The ranks of one job know each other by an empty file that is named after the job. The first creates it.
void RecordingDirectory::claim_directory() const {
    const fs::path marker = directory_ / fmt::format("job-{}-ranks-{}", place_.ranks, job_id().text);
    const auto is_joinable = [&] { return is_shared_ && access(marker.c_str(), F_OK) == 0; };
    if (is_joinable())
        return;
    std::error_code error;
    std::vector<fs::path> other_markers;
    for (const auto& entry : fs::directory_iterator(directory_, error)) {
        if (entry.path().extension() == recording::file_suffix && !is_joinable())
            throw Occupied(options_.directory);
        if (entry.path() != marker && is_marker(entry))
            other_markers.push_back(entry.path());
    }
    if (error)
        fail(fmt::format("cannot record in '{}'", options_.directory), error.value(), "choose another place with -o");
    // A job that failed to start left its marker, which would let its next attempt into this recording.
    for (const fs::path& stale : other_markers)
        fs::remove(stale, error);
    if (is_shared_)
        std::ofstream{marker};
}

// An earlier run's launcher file keeps this run out, but not once that file has been packed. So the packs are searched
// for it, those of other nodes too if the job's id may have been used before.
bool RecordingDirectory::has_packed_predecessor() const {
    std::vector<fs::path> packs{recording::pack_of(directory_, own_host())};
    std::error_code ignored;
    if (job_id().may_recur)
        for (const auto& entry : fs::directory_iterator(directory_, ignored))
            if (entry.path().filename().string().starts_with(recording::pack_prefix) && entry.path() != packs.front())
                packs.push_back(entry.path());
    const auto is_predecessor = [&](const recording::Listed& image) {
        return image.header.source == recording::Source::launcher && image.header.rank == place_.rank;
    };
    return std::any_of(packs.begin(), packs.end(), [&](const fs::path& pack) {
        try {
            return fs::exists(pack, ignored) &&
                   std::ranges::any_of(recording::list_recordings(pack).images, is_predecessor);
        } catch (const recording::BadRecording&) {
            return false; // another rank has only just begun it
        }
    });
}

// Staged runs have a directory each, but one budget if they belong to one job of the scheduler's or to one recording,
// their own or an outer one.
void RecordingDirectory::open_budget() {
    std::string job = plain_name(std::string(find_job_fact(environ, JobFact::id)));
    if (job.empty() && is_shared_)
        job = fmt::format("{:x}", std::hash<std::string>()(directory_.string() + job_id().text));
    if (job.empty() && !options_.outer_directory.empty())
        job = fmt::format("{:x}", std::hash<std::string>()(options_.outer_directory));
    budget_file_.emplace(live_path(), stage_ ? job : "", stage_ ? options_.outer_directory : "",
                         options_.memory_budget);
    if (recording::Budget* budget = budget_file_->budget())
        iogauge::store(budget->shared()->has_compactor, stage_ || !options_.unpacked);
}

void RecordingDirectory::create_own_file(const std::string& program) {
    // Of two runs that start at once, only one can create this name.
    const std::string name = launcher_file_name(place_.rank);
    open_budget();
    std::array<char, 1024> job_variables{};
    int error = 0;
    if (stage_ && !deferred_) {
        const int fd = open((directory_ / name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        error = fd < 0 ? errno : 0;
        if (fd >= 0 && close(fd) == 0)
            own_file_ = directory_ / name;
    }
    if (error == 0)
        error = store_->create_as((live_path() / name).string(),
                                  {.source = recording::Source::launcher,
                                   .level = options_.level,
                                   .pid = getpid(),
                                   .parent_pid = getppid(),
                                   .place = place_,
                                   .program = program,
                                   .memory_budget = options_.memory_budget,
                                   .job_variables = copy_job_variables(environ, job_variables)});
    if (error == 0) {
        own_file_ = (deferred_ ? live_path() : directory_) / name;
        if (deferred_ || !has_packed_predecessor())
            return;
        error = EEXIST;
    }
    discard();
    if (error == EEXIST)
        throw Occupied(options_.directory);
    fail(fmt::format("cannot record in '{}'", options_.directory), error, "choose another place with -o");
}

void RecordingDirectory::open_directory(const std::string& program, Staging staging) {
    // Nothing may be left of an attempt at another directory.
    store_->close();
    stage_.reset();
    own_file_.clear();
    made_directory_ = false;

    // Behind mpirun, nobody would copy the files of other nodes.
    const bool may_stage = staging == Staging::automatic && !is_job_launcher(program);
    const auto stage = [&](const fs::path& target) {
        if (const auto local = make_local_directory())
            stage_.emplace(*local, target, place_.rank);
    };
    // A program that archives or cleans its working directory must not meet a recording that nobody asked for there.
    std::error_code deleted;
    directory_ = fs::absolute(options_.directory, deleted);
    if (!is_named_by_user_ && may_stage && place_.rank < 0 && !deleted &&
        access(directory_.parent_path().c_str(), W_OK) == 0)
        stage("");
    deferred_ = stage_.has_value();
    if (!deferred_) {
        make_directory();
        claim_directory();
        if (staging == Staging::always || (may_stage && is_on_network_file_system(directory_)))
            stage(directory_);
    }
    create_own_file(program);
}

// The ranks of a job all find the same names taken, so they meet again under the first free one.
void RecordingDirectory::open_first_free(const std::string& name, const std::string& program, Staging staging) {
    for (int number = 1;; ++number) {
        try {
            options_.directory = numbered(name, number);
            return open_directory(program, staging);
        } catch (const Occupied&) {
            continue;
        }
    }
}

void RecordingDirectory::open_default_directory(const std::string& program, Staging staging, std::string remark) {
    const std::string name =
        fmt::format("iogauge-{}-{}", plain_name(fs::path(program).filename()),
                    is_shared_ ? job_id().text : fmt::format("{:%Y%m%d-%H%M%S}-{}", local_time(), getpid()));
    std::vector<fs::path> parents{"", "/tmp"};
    if (const fs::path chosen = find_variable(environ, "TMPDIR"); chosen.is_absolute())
        parents.insert(parents.begin() + 1, chosen);
    for (const fs::path& parent : parents) {
        try {
            open_first_free(parent / name, program, staging);
        } catch (const CannotRecord& error) {
            remark = remark.empty() ? error.failure : remark;
            continue;
        } catch (const DiskFull& error) {
            remark = remark.empty() ? error.what() : remark;
            continue;
        }
        if (remark.empty() && !is_shared_ && place_.rank == 0 && place_.ranks != 1)
            remark = "this launcher gives its job no id, so without -o each rank has a recording of its own";
        if (!remark.empty() && place_.rank <= 0)
            complain(fmt::format("{}; recording in '{}'", remark, options_.directory));
        return;
    }
    throw std::runtime_error(remark);
}

void RecordingDirectory::open_named_directory(const std::string& program, Staging staging) {
    try {
        open_directory(program, staging);
    } catch (const CannotRecord& error) {
        if (!options_.is_directory_from_variable)
            throw;
        is_named_by_user_ = false;
        is_shared_ = is_shared_ && place_.ranks != 1 && !job_id().text.empty();
        open_default_directory(program, staging, error.failure);
    }
}

RecordingDirectory::RecordingDirectory(const RecordOptions& options, const std::string& program, JobPlace place,
                                       Staging staging)
    : options_(options), place_(place), is_named_by_user_(!options.directory.empty()),
      is_shared_(place.rank >= 0 && (is_named_by_user_ || (place.ranks != 1 && !job_id().text.empty()))) {
    if (is_named_by_user_)
        open_named_directory(program, staging);
    else
        open_default_directory(program, staging);
}

void RecordingDirectory::leave_budget() {
    if (budget_file_)
        budget_file_->return_files();
    budget_file_.reset();
}

void RecordingDirectory::discard() {
    std::error_code ignored;
    leave_budget();
    fs::remove(own_file_, ignored);
    if (stage_)
        fs::remove_all(stage_->local(), ignored);
    if (made_directory_ && !is_shared_) // other ranks may be about to use it
        fs::remove(directory_, ignored);
}

void RecordingDirectory::make_if_deferred() {
    if (!std::exchange(deferred_, false))
        return;
    // Any failure other than a name that is taken shows when the files are copied.
    int number = 1;
    while (mkdir(numbered(directory_, number).c_str(), 0700) != 0 && errno == EEXIST)
        ++number;
    directory_ = numbered(directory_, number);
    options_.directory = numbered(options_.directory, number);
    if (const auto failure = stage_->retarget(directory_))
        complain(*failure);
}

} // namespace iogauge::cli
