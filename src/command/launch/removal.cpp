#include "command/launch/removal.hpp"

#include "command/launch/budget_file.hpp"
#include "command/launch/unpacked_file.hpp"
#include "core/base/text.hpp"
#include "core/recording/job_totals.hpp"

#include <fcntl.h>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;
using recording::JobTotals;
using recording::SharedBudget;

// While this exists, the directory's readers know that what they see is changing.
class Removal {
public:
    explicit Removal(const fs::path& directory) {
        const Descriptor fd(open(budget_file_in(directory).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
        if (fd < 0 || lseek(fd, 0, SEEK_END) < static_cast<off_t>(sizeof(SharedBudget)))
            return;
        if (void* memory = mmap(nullptr, sizeof(SharedBudget), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
            memory != MAP_FAILED) {
            node_ = static_cast<SharedBudget*>(memory);
            fetch_add(node_->removals_begun, 1);
        }
    }
    ~Removal() {
        if (node_) {
            fetch_add(node_->removals_ended, 1);
            munmap(node_, sizeof(SharedBudget));
        }
    }
    Removal(const Removal&) = delete;
    Removal& operator=(const Removal&) = delete;

    [[nodiscard]] bool has_readers() const { return node_ && load(node_->has_job_readers) != 0; }
    void note_lost_totals() const { store(node_->has_lost_totals, 1); }

private:
    SharedBudget* node_ = nullptr;
};

// False if some totals could not be kept.
bool remove_and_keep_totals(const fs::path& directory, const std::vector<fs::path>& files) {
    const Descriptor kept(
        open(removed_totals_in(directory).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
    JobTotals sum;
    const ssize_t length = pread(kept, &sum, sizeof sum, 0);
    bool is_whole = length == 0 || length == sizeof sum;
    const std::string host = own_host();
    const auto process = std::make_unique<recording::Store>();
    for (const fs::path& file : files) {
        const bool may_count = recording::may_count_for_node(file.filename().native(), host);
        const int error = may_count ? process->observe(file.native()) : ENOENT;
        is_whole &= error == 0 || error == ENOENT;
        // Its later segments are mapped by its name, so it is read first, and counts only if it does go.
        JobTotals with_file = sum;
        if (error == 0 && text_of(process->header().host) == host)
            is_whole &= with_file.add(*process);
        process->close();
        if (unlink(file.c_str()) == 0)
            sum = with_file;
    }
    return pwrite(kept, &sum, sizeof sum, 0) == sizeof sum && is_whole;
}

} // namespace

fs::path removed_totals_in(const fs::path& directory) {
    return directory / (std::string(recording::removed_totals_prefix) + own_host());
}

void remove_process_files(const std::vector<fs::path>& files) {
    std::map<fs::path, std::vector<fs::path>> by_directory;
    for (const fs::path& file : files)
        by_directory[file.parent_path()].push_back(file);
    for (const auto& [directory, its_files] : by_directory) {
        const Removal removal(directory);
        if (!removal.has_readers())
            for (const fs::path& file : its_files)
                unlink(file.c_str());
        else if (!remove_and_keep_totals(directory, its_files))
            removal.note_lost_totals();
    }
}

} // namespace iogauge::cli
