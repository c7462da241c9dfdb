// The launcher's hold on the file in which a job's processes keep count of their memory on this node.
#pragma once

#include "command/load/descriptor.hpp"
#include "core/recording/budget.hpp"

#include <filesystem>

namespace iogauge::cli {

std::filesystem::path budget_file_in(const std::filesystem::path& directory);

class BudgetFile {
public:
    // Creates the file in `directory`. Launchers with directories of their own share one file if they give the same
    // `job`, or share that of the recording in `outer`; both may be empty. A `limit` of 0 asks for the default. A
    // failure leaves the job without a budget.
    BudgetFile(const std::filesystem::path& directory, const std::string& job, const std::filesystem::path& outer,
               uint64_t limit);
    // The last launcher removes the file.
    ~BudgetFile();
    BudgetFile(const BudgetFile&) = delete;
    BudgetFile& operator=(const BudgetFile&) = delete;

    // Null without a budget.
    [[nodiscard]] recording::Budget* budget() { return budget_.shared() ? &budget_ : nullptr; }
    // Gives back what the files in the directory take, before it is removed.
    void return_files();

private:
    bool hold(const std::filesystem::path& name);

    std::filesystem::path directory_;
    std::filesystem::path held_name_;
    Descriptor lock_;
    recording::Budget budget_;
};

// What a process's file has taken from the budget.
uint64_t stored_memory_of(const std::filesystem::path& file);

} // namespace iogauge::cli
