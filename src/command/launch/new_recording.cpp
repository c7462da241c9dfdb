#include "command/launch/new_recording.hpp"

#include "command/launch/lustre_layouts.hpp"
#include "command/launch/survivors.hpp"
#include "command/output/complain.hpp"
#include "command/views/report.hpp"
#include "core/base/proc.hpp"
#include "core/recording/mounts.hpp"

#include <csignal>
#include <cstring>
#include <fmt/format.h>
#include <sstream>
#include <sys/stat.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;
using recording::Kind;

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

void store_mounts(recording::Store& store) {
    // Containers have thousands. The first ones are the machine's own, and this keeps a small recording small.
    constexpr uint64_t last_byte = 2 * recording::Segment::smallest - PATH_MAX;
    const ProcFile table(ProcFile::own_process, "mountinfo");
    for (std::string_view rest = table.text(); !rest.empty() && store.header().used < last_byte;)
        append_mount(store, recording::take_mount_line(rest));
}

void print_summary(const RecordingDirectory& directory) {
    try {
        const report::Request request{.files = {.top = report::files_in_summary}};
        const analysis::Job job = analysis::load_job(directory.path(), request.needs());
        for (const std::string& error : job.errors)
            complain(error);
        std::ostringstream text;
        report::write_report(text, text, job, request);
        text << "more: iogauge report " << shell_word(directory.name())
             << (job.mpi.empty() ? " --view files\n" : " --view files, or --view mpi\n");
        std::cerr << text.str();
    } catch (const std::exception& error) {
        complain(error.what());
    }
}

} // namespace

NewRecording::NewRecording(const RecordOptions& options, const std::vector<std::string>& command, JobPlace place,
                           Staging staging)
    : options_(options), rank_(place.rank), directory_(options, command.front(), place, staging) {
    command_end_ = store().append<recording::ChildEnd>(Kind::child_end);
    kernel_account_ = store().append<recording::KernelAccount>(Kind::kernel_account);
    for (const std::string& word : command)
        store().append_text(Kind::argument, word);
    if (place.rank <= 0)
        store_mounts(store());
    copy_out(false);
}

trap::TraceOptions NewRecording::trace_options() {
    if (options_.keeps_call_sites() && !trap::can_find_sites())
        complain("this iogauge was built without libdw, so trapped calls get no sites");
    return {.directory = live_directory(),
            .spill = store().path(),
            .recorded = static_cast<const runtime::Options&>(options_),
            .patches = options_.patches};
}

void NewRecording::note_child_end(const recording::ChildEnd& end) {
    const bool is_command = end.pid == store().header().command_pid;
    if (auto* record = is_command ? command_end_ : store().append<recording::ChildEnd>(Kind::child_end))
        *record = end;
}

void NewRecording::note_end(const recording::KernelAccount& account, std::vector<int> survivors) {
    *kernel_account_ = account;
    survivors_ = std::move(survivors);
    if (recording::ProcessAccount* own = store().account(); own && !survivors_.empty())
        own->flags |= recording::ProcessAccount::left_children;
    store().note_end(command_end_->ending, command_end_->code);
}

void NewRecording::discard() {
    compactor_.reset();
    directory_.discard();
}

void NewRecording::start_compacting(BeforeRemoval before_removal) {
    if (recording::Budget* budget = directory_.budget(); budget && (is_staged() || !options_.unpacked))
        compactor_.emplace(*budget, [this, before_removal = std::move(before_removal)] {
            const std::scoped_lock lock(moving_files_);
            compact(directory_, !options_.unpacked, before_removal);
        });
}

ByDirection<uint64_t> NewRecording::stop_compacting() {
    return compactor_ ? compactor_->stop() : ByDirection<uint64_t>{};
}

void NewRecording::copy_out(bool end_is_near) {
    const std::scoped_lock lock(moving_files_);
    if (end_is_near)
        directory_.make_if_deferred();
    if (is_staged() && !directory_.is_deferred())
        directory_.stage()->copy_out(); // a failure is reported only if the last copy fails too
}

void NewRecording::empty_stage() {
    Stage& stage = *directory_.stage();
    if (!options_.unpacked)
        pack_all(directory_);
    std::error_code ignored;
    if (const auto failure = stage.copy_out(); failure && (survivors_.empty() || fs::exists(stage.target(), ignored)))
        complain(fmt::format("{}; the whole recording stays in '{}'", *failure, stage.local().string()));
    else
        fs::remove_all(stage.local(), ignored);
}

void NewRecording::finish() {
    stop_compacting();
    std::signal(SIGXFSZ, SIG_IGN);
    directory_.make_if_deferred();
    if (const recording::Budget* budget = directory_.budget();
        budget && budget->shared()->series == store().header().series)
        store().header().last_serial = load(budget->shared()->last_serial);
    // The command may have removed the directory, or emptied it.
    for (const fs::path& folder : {directory_.live_path(), directory_.path()})
        if (mkdir(folder.c_str(), 0700) == 0)
            store().note(recording::files_removed);
    store().restore_if_removed();
    store().close();
    directory_.leave_budget();
    if (Stage* stage = directory_.stage()) {
        if (survivors_.empty() || stage->copy_out() || !follow_survivors(*stage, survivors_, [&] { empty_stage(); }))
            empty_stage();
    } else if (!options_.unpacked) {
        pack_all(directory_);
    }
    store_layouts_of_run(directory_.path(), rank_);
    // Other ranks may still be running, and no rank waits for another.
    if (!options_.quiet && rank_ == 0)
        complain(fmt::format("when the job has ended, see: iogauge report {}", shell_word(directory_.name())));
    else if (!options_.quiet && rank_ < 0)
        print_summary(directory_);
}

} // namespace iogauge::cli
