#include "cli/new_recording.hpp"

#include "report/escape.hpp"
#include "report/summary.hpp"

#include <cstring>
#include <fmt/chrono.h>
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

std::string default_directory(const std::string& program) {
    std::string name = fs::path(program).filename().string().substr(0, 32);
    std::replace_if(
        name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return fmt::format("iogauge-{}-{:%Y%m%d-%H%M%S}-{}", name, fmt::localtime(std::time(nullptr)), getpid());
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

// So that the printed command can be pasted into a shell.
std::string shell_word(const std::string& word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || std::strchr("/._-+=:", letter);
    };
    if (std::all_of(word.begin(), word.end(), is_plain))
        return word;
    std::string quoted = "'";
    for (const char letter : report::for_terminal(word))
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
    for (const auto& entry : fs::directory_iterator(name, error))
        if (entry.path().extension() == recording::file_suffix)
            throw occupied(name);
    if (error)
        fail(fmt::format("cannot record in '{}'", name), error.value(), "choose another place with -o");
    directory_ = fs::canonical(name);
}

NewRecording::NewRecording(const RecordOptions& options, const std::vector<std::string>& command) : options_(options) {
    if (options_.directory.empty())
        options_.directory = default_directory(command.front());
    make_directory();
    // Of two runs that start at once, only one can create this name.
    const int error = store_->create_as((directory_ / "run").string() + recording::file_suffix,
                                        {.source = recording::Source::launcher,
                                         .level = options.level,
                                         .pid = getpid(),
                                         .parent_pid = getppid(),
                                         .program = command.front()});
    if (error == EEXIST)
        throw occupied(options_.directory);
    if (error != 0) {
        discard();
        fail(fmt::format("cannot record in '{}'", options_.directory), error, "choose another place with -o");
    }
    command_end_ = store_->append<recording::ChildEnd>(Kind::child_end);
    kernel_account_ = store_->append<recording::KernelAccount>(Kind::kernel_account);
    for (const std::string& word : command)
        store_->append_text(Kind::argument, word);
    store_mounts();
}

void NewRecording::store_mounts() {
    // Containers have thousands. The first ones are the machine's own, and this keeps a small recording small.
    constexpr uint64_t last_byte = 2 * recording::Segment::smallest - PATH_MAX;
    const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
    while (const mntent* mount = table && store_->header().used < last_byte ? getmntent(table.get()) : nullptr)
        store_->append_text(Kind::mount, mount->mnt_dir, mount->mnt_type);
}

trap::TraceOptions NewRecording::trace_options() const {
    return {
        .directory = directory_, .spill = store_->path(), .level = options_.level, .file_limit = options_.file_limit};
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
    if (store_->is_open())
        fs::remove(store_->path(), ignored);
    if (made_directory_)
        fs::remove(directory_, ignored);
}

void NewRecording::print_summary() const {
    if (options_.quiet)
        return;
    try {
        const analysis::Job job = analysis::load_job(directory_, {});
        for (const std::string& error : job.errors)
            complain(error);
        report::FilesOptions files;
        files.top = report::files_in_summary;
        std::ostringstream text;
        report::write_summary_text(text, job, files);
        text << "more: iogauge report " << shell_word(options_.directory) << " --view files\n";
        std::cerr << text.str();
    } catch (const std::exception& error) {
        complain(error.what());
    }
}

} // namespace iogauge::cli
