// On a network file system, mapped files are slow and other hosts see stale pages. So processes record in this node's
// memory, and their files are copied out.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

namespace iogauge::cli {

bool is_on_network_file_system(const std::filesystem::path& directory);

std::string launcher_file_name(int rank);

// A new private directory in memory, or failing that in /tmp.
std::optional<std::filesystem::path> make_local_directory();

class Stage {
public:
    // `rank` is -1 outside a parallel job.
    Stage(std::filesystem::path local, std::filesystem::path target, int rank)
        : local_(std::move(local)), target_(std::move(target)), rank_(rank) {}

    [[nodiscard]] const std::filesystem::path& local() const { return local_; }

    // Each copy replaces the previous one whole, so a reader never sees half of one. Returns the first failure.
    std::optional<std::string> copy_out();
    // The last copy, into the node's pack, in place of the earlier ones. Throws.
    void pack_out() { pack_out(files()); }
    // The last copy of the given files, which are then removed. A stage with an empty target gets one for the meantime,
    // outside the program's working directory. Throws.
    void move_out(const std::vector<std::filesystem::path>& files, bool packs);

    [[nodiscard]] const std::filesystem::path& target() const { return target_; }
    // Moves what has been copied so far to the new place. Returns the first failure.
    std::optional<std::string> retarget(std::filesystem::path target);

private:
    [[nodiscard]] std::vector<std::filesystem::path> files() const;
    [[nodiscard]] std::filesystem::path copy_of(const std::filesystem::path& file) const;
    void pack_out(const std::vector<std::filesystem::path>& files);
    void copy_file(const std::filesystem::path& file);

    std::filesystem::path local_;
    std::filesystem::path target_;
    bool is_target_temporary_ = false;
    int rank_;
    std::set<std::filesystem::path> finished_;
};

} // namespace iogauge::cli
