// Says which mount a file is on.
#pragma once

#include "command/load/reader.hpp"

namespace iogauge::analysis {

// Whether the kernel adds the bytes that a file system of this type moves to the account of the process that caused
// them.
bool counts_storage_bytes(std::string_view type);

// The longest mount point that the path starts with. Of two equal ones, the later hides the earlier. Null if none.
const recording::Mount* mount_by_path(const std::vector<recording::Mount>& mounts, std::string_view path);

// Device numbers hold only on one host, and its mounts may come in any of its files. So each file first gets the number
// of its host's device, and the mounts are looked up once all files have been read.
class MountTable {
public:
    void add(std::string_view host, const std::vector<recording::Mount>& mounts);
    // 0 for the device 0, which is unknown.
    uint32_t number_of(std::string_view host, uint32_t device);

    // Each mount once.
    [[nodiscard]] const std::vector<recording::Mount>& mounts() const { return mounts_; }
    // Returns an index into `mounts`.
    [[nodiscard]] std::optional<uint32_t> find(uint32_t device_number, std::string_view path) const;
    // Whether the device alone says which mount a file is on.
    [[nodiscard]] bool has_one_mount(uint32_t device_number) const {
        return device_number != 0 && mounts_by_number_[device_number].size() <= 1;
    }

private:
    std::vector<recording::Mount> mounts_;
    std::map<std::pair<std::string, std::string>, uint32_t> indices_; // by point and type
    std::map<std::pair<std::string, uint32_t>, uint32_t> numbers_;    // by host and device
    std::vector<std::vector<uint32_t>> mounts_by_number_{1};
};

} // namespace iogauge::analysis
