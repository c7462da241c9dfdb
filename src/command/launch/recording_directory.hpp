// Chooses and claims the directory of a new recording, and creates the launcher's own file in it.
#pragma once

#include "command/launch/budget_file.hpp"
#include "command/launch/record_options.hpp"
#include "command/launch/staging.hpp"
#include "core/recording/store.hpp"

#include <filesystem>

namespace iogauge::cli {

// The disk is full, or files may not grow. That must not keep the program from running.
class DiskFull : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class RecordingDirectory {
public:
    // Throws if the directory cannot be made, or holds a recording already that is not this job's. If the options name
    // none, it throws only after it has tried other names and places.
    RecordingDirectory(const RecordOptions& options, const std::string& program, JobPlace place, Staging staging);

    // As the user would type it.
    [[nodiscard]] const std::string& name() const { return options_.directory; }
    [[nodiscard]] const std::filesystem::path& path() const { return directory_; }
    // Where processes are to record.
    [[nodiscard]] const std::filesystem::path& live_path() const { return stage_ ? stage_->local() : directory_; }
    [[nodiscard]] const std::filesystem::path& own_file() const { return own_file_; }
    [[nodiscard]] recording::Store& store() { return *store_; }
    // Each is null if the recording has none.
    [[nodiscard]] Stage* stage() { return stage_ ? &*stage_ : nullptr; }
    [[nodiscard]] recording::Budget* budget() { return budget_file_ ? budget_file_->budget() : nullptr; }

    // A directory that the user did not name is made only when the command ends, so that the command does not see it.
    [[nodiscard]] bool is_deferred() const { return deferred_; }
    void make_if_deferred();

    void leave_budget();
    // Leaves nothing behind.
    void discard();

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
    void open_budget();

    RecordOptions options_;
    std::filesystem::path directory_;
    JobPlace place_;
    std::filesystem::path own_file_;
    bool is_named_by_user_;
    bool is_shared_; // The job's other ranks record in the same directory.
    bool made_directory_ = false;
    bool deferred_ = false;
    std::optional<Stage> stage_;
    std::unique_ptr<recording::Store> store_ = std::make_unique<recording::Store>();
    std::optional<BudgetFile> budget_file_;
};

} // namespace iogauge::cli
