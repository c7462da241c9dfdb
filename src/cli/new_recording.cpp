#include "cli/new_recording.hpp"

#include "analysis/escape.hpp"
#include "cli/pack.hpp"
#include "report/summary.hpp"

#include <csignal>
#include <cstring>
#include <fmt/chrono.h>
#include <fnmatch.h>
#include <fstream>
#include <iostream>
#include <mntent.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;
using recording::Ending;
using recording::Kind;

std::string plain_name(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return text.substr(0, 64);
}

// The same for all ranks of a job, and empty under a launcher that gives none, as MPICH's.
std::string job_id() {
    // Under mpirun, Slurm's step is that of the launcher's daemons, and differs between the first node and the others.
    const bool has_own_launcher = std::getenv("OMPI_COMM_WORLD_RANK") || std::getenv("MPI_LOCALRANKID");
    for (const char* name : {"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID"})
        if (const char* value = std::getenv(name))
            return plain_name(value);
    const char* job = std::getenv("SLURM_JOB_ID");
    const char* step = std::getenv("SLURM_STEP_ID");
    return job && step && !has_own_launcher ? plain_name(fmt::format("{}_{}", job, step)) : "";
}

bool is_marker(const fs::directory_entry& entry) {
    std::error_code ignored;
    return fnmatch("job-[0-9]*-ranks-*", entry.path().filename().c_str(), 0) == 0 && entry.file_size(ignored) == 0;
}

std::string default_directory(const std::string& program, JobPlace place) {
    const std::string name = plain_name(fs::path(program).filename());
    if (place.rank < 0 || place.ranks == 1)
        return fmt::format("iogauge-{}-{:%Y%m%d-%H%M%S}-{}", name, fmt::localtime(std::time(nullptr)), getpid());
    if (job_id().empty())
        throw std::runtime_error("this launcher gives its job no id to name a directory after; name one with -o");
    return fmt::format("iogauge-{}-{}", name, job_id());
}

[[noreturn]] void fail(const std::string& what, int error, const std::string& remedy) {
    const std::string message = fmt::format("{}: {}", what, std::strerror(error));
    if (error == ENOSPC || error == EDQUOT || error == EFBIG)
        throw NoRoom(message);
    throw std::runtime_error(fmt::format("{}; {}", message, remedy));
}

std::runtime_error occupied(const std::string& directory) {
    return std::runtime_error(
        fmt::format("'{}' already holds a recording; remove it, or choose another place with -o", directory));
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
    std::error_code error;
    directory_ = fs::canonical(name, error);
    if (error)
        fail(fmt::format("cannot record in '{}'", name), error.value(), "choose another place with -o");
}

// The ranks of one job know each other by an empty file that is named after the job. The first creates it.
void NewRecording::claim_directory() const {
    const fs::path marker = directory_ / fmt::format("job-{}-ranks-{}", place_.ranks, job_id());
    const auto is_joinable = [&] { return place_.rank >= 0 && access(marker.c_str(), F_OK) == 0; };
    if (is_joinable())
        return;
    std::error_code error;
    std::vector<fs::path> other_markers;
    for (const auto& entry : fs::directory_iterator(directory_, error)) {
        if (entry.path().extension() == recording::file_suffix && !is_joinable())
            throw occupied(options_.directory);
        if (entry.path() != marker && is_marker(entry))
            other_markers.push_back(entry.path());
    }
    if (error)
        fail(fmt::format("cannot record in '{}'", options_.directory), error.value(), "choose another place with -o");
    // A job that failed to start left its marker, which would let its next attempt into this recording.
    for (const fs::path& stale : other_markers)
        fs::remove(stale, error);
    if (place_.rank >= 0)
        std::ofstream{marker};
}

// An earlier run's file would have kept this one out, had it not been packed. That may have been on another node.
bool NewRecording::has_packed_predecessor() const {
    std::vector<fs::path> packs{recording::pack_of(directory_, own_host())};
    std::error_code ignored;
    if (job_id().empty())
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

void NewRecording::create_own_file(const std::string& program) {
    // Of two runs that start at once, only one can create this name.
    const std::string name = launcher_file_name(place_.rank);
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
                                                                       .program = program});
    if (error == 0) {
        own_file_ = directory_ / name;
        if (withheld_ || !has_packed_predecessor())
            return;
        error = EEXIST;
    }
    discard();
    if (error == EEXIST)
        throw occupied(options_.directory);
    fail(fmt::format("cannot record in '{}'", options_.directory), error, "choose another place with -o");
}

NewRecording::NewRecording(const RecordOptions& options, const std::vector<std::string>& command, JobPlace place,
                           Staging staging)
    : options_(options), place_(place) {
    // Behind mpirun, nobody would copy the files of other nodes.
    const bool may_stage = staging == Staging::automatic && !is_job_launcher(command.front());
    if (options_.directory.empty()) {
        options_.directory = default_directory(command.front(), place);
        // A program that archives or cleans its working directory must not meet a recording that nobody asked for
        // there.
        withheld_ = may_stage && place.rank < 0 && access(".", W_OK) == 0;
    }
    const auto stage = [&] {
        if (const auto local = make_local_directory())
            stage_.emplace(*local, directory_, place.rank);
    };
    if (withheld_) {
        directory_ = fs::absolute(options_.directory);
        stage();
        withheld_ = stage_.has_value();
    }
    if (!withheld_) {
        make_directory();
        claim_directory();
        if (staging == Staging::always || (may_stage && is_on_network_file_system(directory_)))
            stage();
    }
    create_own_file(command.front());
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
    if (options_.keeps_sites() && !trap::can_find_sites())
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
    fs::remove(own_file_, ignored);
    if (stage_)
        fs::remove_all(stage_->local(), ignored);
    if (made_directory_ && place_.rank < 0) // other ranks may be about to use it
        fs::remove(directory_, ignored);
}

void NewRecording::stop_withholding() {
    if (std::exchange(withheld_, false))
        mkdir(directory_.c_str(), 0700); // a failure shows when the files are copied
}

void NewRecording::copy_out(bool end_is_near) {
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
    stop_withholding();
    store_->close();
    std::signal(SIGXFSZ, SIG_IGN);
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
        const analysis::Job job = analysis::load_job(directory_, report::Request{}.needs());
        for (const std::string& error : job.errors)
            complain(error);
        report::FilesOptions files;
        files.top = report::files_in_summary;
        std::ostringstream text;
        report::write_summary_text(text, job, files);
        text << "more: iogauge report " << shell_word(options_.directory)
             << (job.mpi.empty() ? " --view files\n" : " --view files, or --view mpi\n");
        std::cerr << text.str();
    } catch (const std::exception& error) {
        complain(error.what());
    }
}

} // namespace iogauge::cli
