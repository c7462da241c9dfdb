// A recording that `run` or `attach` is making: its directory, and the launcher's own file in it.
#pragma once

#include "command/cli/commands.hpp"
#include "command/launch/budget_file.hpp"
#include "command/launch/compactor.hpp"
#include "command/launch/staging.hpp"
#include "core/recording/store.hpp"
#include "trap/tracer.hpp"

#include <filesystem>
#include <mutex>

namespace iogauge::cli {

// The disk is full, or files may not grow. That must not keep the program from running.
class DiskFull : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class NewRecording {
public:
    // Throws if the directory cannot be made, or holds a recording already that is not this job's. If the options name
    // none, it throws only after it has tried other names and places.
    NewRecording(const RecordOptions& options, const std::vector<std::string>& command, JobPlace place,
                 Staging staging);

    // Where processes are to record.
    [[nodiscard]] const std::filesystem::path& live_directory() const { return stage_ ? stage_->local() : directory_; }
    [[nodiscard]] bool is_staged() const { return stage_.has_value(); }
    void copy_out(bool end_is_near);
    [[nodiscard]] recording::Store& store() { return *store_; }
    [[nodiscard]] trap::TraceOptions trace_options() const;

    // In between, a thread packs the processes that have ended. It hands each one's file to `before_removal` first.
    // Signals must be blocked. Stopping returns the bytes that the thread has read and written.
    void start_compacting(std::function<void(const std::filesystem::path&)> before_removal = {});
    ByDirection<uint64_t> stop_compacting();

    // `status` is wait's.
    void note_status(int pid, int status);
    void note_kernel_account(const recording::KernelAccount& account);

    // For a command that never started: leaves nothing behind.
    void discard();
    // Packs, makes the last copy, and prints the summary unless quiet. A failure is reported, not thrown, since the
    // command's status must still be passed on.
    void finish();

private:
    void open_directory(const std::string& program, Staging staging);
    void open_named_directory(const std::string& program, Staging staging);
    // `remark` is why another directory was of no use.
    void open_default_directory(const std::string& program, Staging staging, std::string remark = "");
    void open_first_free(const std::string& name, const std::string& program, Staging staging);
    void make_directory();
    void claim_directory() const;
    [[nodiscard]] bool has_packed_predecessor() const;
    void create_own_file(const std::string& program);
    void stop_withholding();
    void store_mounts();
    void open_budget();
    void compact(const std::function<void(const std::filesystem::path&)>& before_removal);
    void pack();
    void print_summary() const;

    RecordOptions options_;
    std::filesystem::path directory_;
    JobPlace place_;
    std::filesystem::path own_file_;
    bool is_named_by_user_;
    bool is_shared_; // The job's other ranks record in the same directory.
    bool made_directory_ = false;
    bool withheld_ = false; // the directory is not made until the command ends
    std::optional<Stage> stage_;
    std::unique_ptr<recording::Store> store_ = std::make_unique<recording::Store>();
    // Appended at the start, so that a disk that has filled up since cannot lose them.
    recording::ChildEnd* command_end_ = nullptr;
    recording::KernelAccount* kernel_account_ = nullptr;
    std::optional<BudgetFile> budget_file_;
    std::mutex moving_files_; // between the compactor and the copies of a staged recording
    std::optional<Compactor> compactor_;
};

} // namespace iogauge::cli
