// Packing a node's processes into one file. Whenever this is interrupted, every process is still in the pack, in its
// own file or in both, and readers take it once.
#pragma once

#include "command/launch/unpacked_file.hpp"

namespace iogauge::cli {

// Holds this node's pack against other writers, and makes it if there is none. Throws on any failure.
class Pack {
public:
    struct Options {
        std::string job = {};           // the scheduler's id
        bool is_durable = false;        // The pack reaches the disk before anything is removed.
        bool caller_holds_lock = false; // which keeps other writers out, if the pack itself cannot be locked
    };

    Pack(const std::filesystem::path& directory, Options options);
    // Takes back what was not committed.
    ~Pack();

    // Once the copy counts, `obsolete` are removed.
    void add(const UnpackedFile& file, bool is_final, std::vector<std::filesystem::path> obsolete);
    void commit();
    // Replaces the committed pack with a copy that gzip has compressed. Nothing can be added afterwards.
    void compress();

private:
    void open_locked();
    void write_at(uint64_t offset, std::span<const std::byte> bytes) const;
    void check(bool succeeded) const;

    std::filesystem::path name_;
    Options options_;
    Descriptor fd_;
    Descriptor stand_in_; // for its lock
    recording::PackHeader header_{};
    uint64_t end_ = 0; // of what has been written
    std::vector<std::filesystem::path> obsolete_;
};

} // namespace iogauge::cli
