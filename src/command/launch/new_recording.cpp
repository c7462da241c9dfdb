#include "command/launch/new_recording.hpp"

#include "command/analysis/escape.hpp"
#include "command/launch/job_id.hpp"
#include "command/launch/pack.hpp"
#include "command/views/report.hpp"
#include "core/base/cluster.hpp"
#include "core/base/memory_limits.hpp"

#include <csignal>
#include <cstring>
#include <fmt/chrono.h>
#include <fnmatch.h>
#include <fstream>
#include <iostream>
#include <map>
#include <mntent.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;
using recording::Ending;
using recording::Kind;

bool is_marker(const fs::directory_entry& entry) {
    std::error_code ignored;
    return fnmatch("job-[0-9]*-ranks-*", entry.path().filename().c_str(), 0) == 0 && entry.file_size(ignored) == 0;
}

std::string numbered(const std::string& name, int number) {
    return number == 1 ? name : fmt::format("{}-{}", name, number);
}

// The message holds the remedy, which is of no use when another place is tried.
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

bool is_watched(const fs::path& file) {
    try {
        return UnpackedFile(file).is_open_elsewhere();
    } catch (const recording::BadRecording&) {
        return true;
    }
}

void add_if_finished(Pack& pack, const fs::path& path, bool even_if_watched) {
    try {
        if (const UnpackedFile file(path); (even_if_watched || !file.is_open_elsewhere()) && file.is_finished())
            pack.add(file, true, {path});
    } catch (const recording::BadRecording&) {
        return;
    }
}

// So that the printed command can be pasted into a shell.
std::string shell_word(const std::string& word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || std::strchr("/._-+=:", letter);
    };
    if (std::all_of(word.begin(), word.end(), is_plain))
        return word;
    std::string quoted = "'";
    for (const char letter : for_terminal(word))
        quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return quoted + "'";
}

} // namespace

void NewRecording::make_directory() {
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
void NewRecording::claim_directory() const {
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

// An earlier run's file would have kept this one out, had it not been packed. That may have been on another node.
bool NewRecording::has_packed_predecessor() const {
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
void NewRecording::open_budget() {
    std::string job = plain_name(std::string(find_scheduler_job(environ)));
    if (job.empty() && is_shared_)
        job = fmt::format("{:x}", std::hash<std::string>()(directory_.string() + job_id().text));
    if (job.empty() && !options_.outer_directory.empty())
        job = fmt::format("{:x}", std::hash<std::string>()(options_.outer_directory));
    budget_file_.emplace(live_directory(), stage_ ? job : "", stage_ ? options_.outer_directory : "",
                         options_.memory_budget);
    if (recording::Budget* budget = budget_file_->budget())
        iogauge::store(budget->shared()->has_compactor, stage_ || !options_.unpacked);
}

void NewRecording::create_own_file(const std::string& program) {
    // Of two runs that start at once, only one can create this name.
    const std::string name = launcher_file_name(place_.rank);
    open_budget();
    int error = 0;
    if (stage_ && !withheld_) {
        const int fd = open((directory_ / name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        error = fd < 0 ? errno : 0;
        if (fd >= 0 && close(fd) == 0)
            own_file_ = directory_ / name;
    }
    if (error == 0)
        error = store_->create_as((live_directory() / name).string(), {.source = recording::Source::launcher,
                                                                       .level = options_.level,
                                                                       .pid = getpid(),
                                                                       .parent_pid = getppid(),
                                                                       .place = place_,
                                                                       .program = program,
                                                                       .memory_budget = options_.memory_budget});
    if (error == 0) {
        own_file_ = (withheld_ ? live_directory() : directory_) / name;
        if (withheld_ || !has_packed_predecessor())
            return;
        error = EEXIST;
    }
    discard();
    if (error == EEXIST)
        throw Occupied(options_.directory);
    fail(fmt::format("cannot record in '{}'", options_.directory), error, "choose another place with -o");
}

void NewRecording::open_directory(const std::string& program, Staging staging) {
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
    withheld_ = stage_.has_value();
    if (!withheld_) {
        make_directory();
        claim_directory();
        if (staging == Staging::always || (may_stage && is_on_network_file_system(directory_)))
            stage(directory_);
    }
    create_own_file(program);
}

// The ranks of a job all find the same names taken, so they meet again under the first free one.
void NewRecording::open_first_free(const std::string& name, const std::string& program, Staging staging) {
    for (int number = 1;; ++number) {
        try {
            options_.directory = numbered(name, number);
            return open_directory(program, staging);
        } catch (const Occupied&) {
            continue;
        }
    }
}

void NewRecording::open_default_directory(const std::string& program, Staging staging, std::string remark) {
    const std::string name = fmt::format(
        "iogauge-{}-{}", plain_name(fs::path(program).filename()),
        is_shared_ ? job_id().text : fmt::format("{:%Y%m%d-%H%M%S}-{}", fmt::localtime(std::time(nullptr)), getpid()));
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

void NewRecording::open_named_directory(const std::string& program, Staging staging) {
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

NewRecording::NewRecording(const RecordOptions& options, const std::vector<std::string>& command, JobPlace place,
                           Staging staging)
    : options_(options), place_(place), is_named_by_user_(!options.directory.empty()),
      is_shared_(place.rank >= 0 && (is_named_by_user_ || (place.ranks != 1 && !job_id().text.empty()))) {
    if (is_named_by_user_)
        open_named_directory(command.front(), staging);
    else
        open_default_directory(command.front(), staging);
    command_end_ = store_->append<recording::ChildEnd>(Kind::child_end);
    kernel_account_ = store_->append<recording::KernelAccount>(Kind::kernel_account);
    for (const std::string& word : command)
        store_->append_text(Kind::argument, word);
    if (place.rank <= 0)
        store_mounts();
    copy_out(false);
}

void NewRecording::store_mounts() {
    // Containers have thousands. The first ones are the machine's own, and this keeps a small recording small.
    constexpr uint64_t last_byte = 2 * recording::Segment::smallest - PATH_MAX;
    const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
    while (const mntent* mount = table && store_->header().used < last_byte ? getmntent(table.get()) : nullptr)
        store_->append_text(Kind::mount, mount->mnt_dir, mount->mnt_type);
}

trap::TraceOptions NewRecording::trace_options() const {
    if (options_.keeps_call_sites() && !trap::can_find_sites())
        complain("this iogauge was built without libdw, so trapped calls get no sites");
    return {.directory = live_directory(),
            .spill = store_->path(),
            .recorded = static_cast<const runtime::Options&>(options_)};
}

void NewRecording::note_status(int pid, int status) {
    const Ending ending = WIFSIGNALED(status) ? Ending::signalled : Ending::exited;
    const int code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    *command_end_ = {pid, code, ending, 0, now()};
    store_->note_end(ending, code);
}

void NewRecording::note_kernel_account(const recording::KernelAccount& account) {
    *kernel_account_ = account;
}

void NewRecording::discard() {
    std::error_code ignored;
    compactor_.reset();
    if (budget_file_)
        budget_file_->return_files();
    budget_file_.reset();
    fs::remove(own_file_, ignored);
    if (stage_)
        fs::remove_all(stage_->local(), ignored);
    if (made_directory_ && !is_shared_) // other ranks may be about to use it
        fs::remove(directory_, ignored);
}

void NewRecording::stop_withholding() {
    if (!std::exchange(withheld_, false))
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

void NewRecording::start_compacting(std::function<void(const fs::path&)> before_removal) {
    if (recording::Budget* budget = budget_file_->budget(); budget && (stage_ || !options_.unpacked))
        compactor_.emplace(*budget, [this, before_removal = std::move(before_removal)] { compact(before_removal); });
}

ByDirection<uint64_t> NewRecording::stop_compacting() {
    return compactor_ ? compactor_->stop() : ByDirection<uint64_t>{};
}

void NewRecording::compact(const std::function<void(const fs::path&)>& before_removal) {
    const std::scoped_lock lock(moving_files_);
    std::map<fs::path, uint64_t> stored;
    uint64_t moved_bytes = 0;
    try {
        const std::vector<fs::path> files = files_of_ended_processes(live_directory());
        if (files.empty())
            return;
        // Among ranks that share a directory, only the one that holds the pack may take a file.
        std::optional<Pack> pack;
        if (!stage_)
            pack.emplace(directory_, "", false);
        for (const fs::path& file : files) {
            try {
                const recording::Header header = recording::read_header({file});
                stored[file] = header.stored_memory;
                moved_bytes += header.used;
            } catch (const recording::BadRecording&) {
                continue;
            }
            if (before_removal)
                before_removal(file);
            if (pack)
                add_if_finished(*pack, file, true);
        }
        if (pack)
            pack->commit();
        else
            stage_->move_out(files, !options_.unpacked);
    } catch (const std::exception&) { // whatever could not be moved stays where it is
        moved_bytes = 0;
    }
    recording::Budget& budget = *budget_file_->budget();
    for (const auto& [file, bytes] : stored)
        if (access(file.c_str(), F_OK) != 0)
            budget.return_stored(bytes);
    if (budget.is_in_memory() && size_of_memory_file_system((stage_ ? stage_->target() : directory_).c_str()))
        fetch_add(budget.shared()->used, moved_bytes);
}

void NewRecording::copy_out(bool end_is_near) {
    const std::scoped_lock lock(moving_files_);
    if (end_is_near)
        stop_withholding();
    if (stage_ && !withheld_)
        stage_->copy_out(); // a failure is reported only if the last copy fails too
}

// Packing is only tidiness: whatever it fails to take stays in a file of its own.
void NewRecording::pack() {
    try {
        if (stage_)
            return stage_->pack_out();
        Pack pack(directory_, "", false);
        for (const std::vector<fs::path>& files : files_by_process(directory_)) {
            // An event set of PAPI's that has one of a process's files finds those after an exec by their names.
            if (files.size() == 1 || std::ranges::none_of(files, is_watched))
                for (const fs::path& file : files)
                    add_if_finished(pack, file, false);
        }
        add_if_finished(pack, own_file_, true);
        pack.commit();
    } catch (const std::exception&) {
        return;
    }
}

void NewRecording::finish() {
    stop_compacting();
    std::signal(SIGXFSZ, SIG_IGN);
    stop_withholding();
    store_->close();
    budget_file_->return_files();
    budget_file_.reset();
    if (!options_.unpacked)
        pack();
    if (const auto failure = stage_ ? stage_->copy_out() : std::nullopt) {
        complain(fmt::format("{}; the whole recording stays in '{}'", *failure, stage_->local().string()));
    } else if (stage_) {
        std::error_code ignored;
        fs::remove_all(stage_->local(), ignored);
    }
    // Other ranks may still be running, and no rank waits for another.
    if (!options_.quiet && place_.rank == 0)
        complain(fmt::format("when the job has ended, see: iogauge report {}", shell_word(options_.directory)));
    else if (!options_.quiet && place_.rank < 0)
        print_summary();
}

void NewRecording::print_summary() const {
    try {
        const report::Request request{.files = {.top = report::files_in_summary}};
        const analysis::Job job = analysis::load_job(directory_, request.needs());
        for (const std::string& error : job.errors)
            complain(error);
        std::ostringstream text;
        report::write_report(text, text, job, request);
        text << "more: iogauge report " << shell_word(options_.directory)
             << (job.mpi.empty() ? " --view files\n" : " --view files, or --view mpi\n");
        std::cerr << text.str();
    } catch (const std::exception& error) {
        complain(error.what());
    }
}

} // namespace iogauge::cli
