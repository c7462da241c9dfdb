// A recording that `run` or `attach` is making, from its start to its summary.
#pragma once

#include "command/launch/compaction.hpp"
#include "command/launch/compactor.hpp"
#include "core/recording/account.hpp"
#include "trap/tracer.hpp"

#include <mutex>

namespace iogauge::cli {

class NewRecording {
public:
    // Throws as RecordingDirectory does.
    NewRecording(const RecordOptions& options, const std::vector<std::string>& command, JobPlace place,
                 Staging staging);

    // Where processes are to record.
    [[nodiscard]] const std::filesystem::path& live_directory() const { return directory_.live_path(); }
    [[nodiscard]] bool is_staged() { return directory_.stage() != nullptr; }
    void copy_out(bool end_is_near);
    [[nodiscard]] recording::Store& store() { return directory_.store(); }
    [[nodiscard]] trap::TraceOptions trace_options();

    // In between, a thread packs the processes that have ended. It hands each one's file to `before_removal` first.
    // Signals must be blocked. Stopping returns the bytes that the thread has read and written.
    void start_compacting(BeforeRemoval before_removal = {});
    ByDirection<uint64_t> stop_compacting();

    void note_child_end(const recording::ChildEnd& end);
    // Call when the command has ended. `survivors` are the orphans that still run.
    void note_end(const recording::KernelAccount& account, std::vector<int> survivors);

    // For a command that never started: leaves nothing behind.
    void discard();
    // Packs, makes the last copy, and prints the summary unless quiet. A failure is reported, not thrown, since the
    // command's status must still be passed on.
    void finish();

private:
    void empty_stage();

    RecordOptions options_;
    std::vector<int> survivors_;
    int rank_;
    RecordingDirectory directory_;
    // These are appended at the start, so that a disk that has filled up since cannot lose them.
    recording::ChildEnd* command_end_ = nullptr;
    recording::KernelAccount* kernel_account_ = nullptr;
    std::mutex moving_files_; // between the compactor and the copies of a staged recording
    std::optional<Compactor> compactor_;
};

} // namespace iogauge::cli
