#include "command/analysis/mount_table.hpp"

#include "core/recording/mounts.hpp"

namespace iogauge::analysis {

bool counts_storage_bytes(std::string_view type) {
    // The second group has no storage, so its 0 is right too. FUSE and network file systems count little or nothing.
    constexpr std::string_view types[] = {"ext2",  "ext3",    "ext4",    "xfs",      "btrfs",    "f2fs",   "vfat",
                                          "exfat", "overlay", "tmpfs",   "devtmpfs", "ramfs",    "rootfs", "proc",
                                          "sysfs", "cgroup",  "cgroup2", "devpts",   "hugetlbfs"};
    return std::ranges::find(types, type) != std::end(types);
}

const recording::Mount* mount_by_path(const std::vector<recording::Mount>& mounts, std::string_view path) {
    const recording::Mount* best = nullptr;
    for (const recording::Mount& mount : mounts)
        if (recording::is_within(path, mount.point) && (!best || mount.point.size() >= best->point.size()))
            best = &mount;
    return best;
}

uint32_t MountTable::number_of(std::string_view host, uint32_t device) {
    if (device == 0)
        return 0;
    const auto [known, is_new] = numbers_.try_emplace({std::string(host), device}, mounts_by_number_.size());
    if (is_new)
        mounts_by_number_.emplace_back();
    return known->second;
}

void MountTable::add(std::string_view host, const std::vector<recording::Mount>& mounts) {
    for (const recording::Mount& mount : mounts) {
        const auto [known, is_new] = indices_.try_emplace({mount.point, mount.type}, mounts_.size());
        if (is_new)
            mounts_.push_back(mount);
        const uint32_t number = number_of(host, mount.device);
        if (number != 0 && std::ranges::count(mounts_by_number_[number], known->second) == 0)
            mounts_by_number_[number].push_back(known->second);
    }
}

std::optional<uint32_t> MountTable::find(uint32_t device_number, std::string_view path) const {
    const std::vector<uint32_t>& candidates = mounts_by_number_[device_number];
    if (candidates.empty()) {
        // A file whose device is known to be none of these is not on the mount that its path suggests.
        const recording::Mount* mount = mount_by_path(mounts_, path);
        const bool may_be_right = mount && (device_number == 0 || mount->device == 0 || mount->point != "/");
        return may_be_right ? std::optional(static_cast<uint32_t>(mount - mounts_.data())) : std::nullopt;
    }
    // A device can be mounted in several places. A path through a link starts with none of them, and gets the shortest.
    return *std::ranges::max_element(candidates, {}, [&](uint32_t index) {
        const std::string& point = mounts_[index].point;
        return recording::is_within(path, point) ? std::ssize(point) : -std::ssize(point);
    });
}

} // namespace iogauge::analysis
