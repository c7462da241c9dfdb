// Packing a node's processes into one file. Whenever this is interrupted, every process is still in the pack, in its
// own file or in both, and readers take it once.
#pragma once

#include "recording/stored.hpp"

#include <functional>
#include <unistd.h>

namespace iogauge::cli {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { reset(-1); }

    void reset(int fd) {
        if (const int old = std::exchange(fd_, fd); old >= 0)
            close(old);
    }
    operator int() const { return fd_; }

private:
    int fd_ = -1;
};

// Holds this node's pack against other writers, and makes it if there is none. Throws on any failure.
class Pack {
public:
    // `job` is the scheduler's id, if known. A `durable` pack reaches the disk before anything is removed.
    Pack(const std::filesystem::path& directory, const std::string& job, bool durable);
    // Takes back what was not committed.
    ~Pack();

    // Once the copy counts, `obsolete` are removed.
    void add(const std::filesystem::path& file, bool is_final, std::vector<std::filesystem::path> obsolete);
    void commit();

private:
    void open_locked();
    void write_at(uint64_t offset, std::span<const std::byte> bytes) const;
    void check(bool succeeded) const;

    std::filesystem::path name_;
    bool durable_;
    Descriptor fd_;
    Descriptor stand_in_; // for its lock
    recording::PackHeader header_{};
    uint64_t end_ = 0; // of what has been written
    std::vector<std::filesystem::path> obsolete_;
};

bool has_writers(const std::filesystem::path& file);

// Whether it is this node's, and nothing will write to it again.
bool is_finished(const std::filesystem::path& file);

// The files of single processes in `directory` that this node wrote, by their names, and that nobody has open.
std::vector<std::filesystem::path> unwatched_process_files(const std::filesystem::path& directory);

// Hands `write` the header and the records, in pieces. The unused rest of the file is left behind.
void copy_used_part(const std::filesystem::path& file,
                    const std::function<void(const recording::Header&, std::span<const std::byte>)>& write);

std::string own_host();

} // namespace iogauge::cli
