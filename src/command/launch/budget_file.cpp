#include "command/launch/budget_file.hpp"

#include "command/launch/removal.hpp"
#include "command/launch/unpacked_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace iogauge::cli {

namespace fs = std::filesystem;

fs::path budget_file_in(const fs::path& directory) {
    return directory / (std::string(recording::budget_prefix) + own_host());
}

uint64_t stored_memory_of(const fs::path& file) {
    try {
        return recording::read_header({file}).stored_memory;
    } catch (const recording::BadRecording&) {
        return 0;
    }
}

bool BudgetFile::hold(const fs::path& name) {
    for (struct stat status{}; status.st_nlink == 0;) { // its last holder may have removed it
        lock_.reset(open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
        if (lock_ < 0 || fstat(lock_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
            return false;
        flock(lock_, LOCK_SH);
        fstat(lock_, &status);
    }
    held_name_ = name;
    return true;
}

BudgetFile::BudgetFile(const fs::path& directory, const std::string& job, const fs::path& outer, uint64_t limit)
    : directory_(directory) {
    const fs::path name = budget_file_in(directory);
    const fs::path common = directory.parent_path() / fmt::format("iogauge-{}-budget-{}", geteuid(), job);
    // The link fails unless the outer recording is in the same file system. Its launcher removes the file.
    const bool shares_outers = !outer.empty() && link(budget_file_in(outer).c_str(), name.c_str()) == 0;
    if (!shares_outers && (job.empty() || !hold(common) || link(common.c_str(), name.c_str()) != 0))
        hold(name);
    if (budget_.open(name.c_str(), limit) && held_name_ != name)
        store(budget_.shared()->serves_several_recordings, 1);
}

BudgetFile::~BudgetFile() {
    // On a file system without locks, every launcher takes itself for the last.
    if (!held_name_.empty() && (flock(lock_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)) {
        if (budget_.shared()) // processes that outlive the job must not wait for a compactor
            store(budget_.shared()->has_compactor, 0);
        unlink(held_name_.c_str());
        unlink(removed_totals_in(directory_).c_str());
    }
    budget_.close();
}

void BudgetFile::return_files() {
    if (!budget() || held_name_ == budget_file_in(directory_)) // nobody else goes on with this budget
        return;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(directory_, ignored))
        budget_.return_stored(stored_memory_of(entry.path()));
}

} // namespace iogauge::cli
