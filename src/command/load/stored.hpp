// Where a process's recording is, and reading its bytes. For the command only.
#pragma once

#include "command/load/descriptor.hpp"
#include "core/recording/parts.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

namespace iogauge::recording {

// The message names the file and the cause.
class BadRecording : public std::runtime_error {
public:
    BadRecording(const std::filesystem::path& file, const std::string& cause);
};

// Its process was killed, or is still starting, between making the file and writing the header.
class UnbegunRecording : public BadRecording {
public:
    using BadRecording::BadRecording;
};

inline constexpr const char* gzip_suffix = ".gz";

// Whether its name is that of a process's file or a pack, compressed or not.
bool is_recording_file(const std::filesystem::path& file);

// An open file's bytes, which for a compressed one are a part of a temporary file.
struct OpenFile {
    Descriptor fd;
    uint64_t base = 0;
    std::optional<uint64_t> unpacked_size = {};
};

// A file of its own, or a member of a pack.
struct Stored {
    std::filesystem::path file;
    uint64_t start = 0;
    std::optional<uint64_t> size = {}; // of a member
    // Lets a file be found again after it has been packed.
    std::optional<ImageKey> key = {};
};

// Offsets count from the recording's own start, wherever that is.
class StoredReader {
public:
    explicit StoredReader(const Stored& stored, int open_flags = 0);

    [[nodiscard]] const std::filesystem::path& file() const { return stored_.file; }
    [[nodiscard]] uint64_t start() const { return stored_.start; }
    // Checked, so that its sizes can be trusted.
    [[nodiscard]] Header header() const;
    void read(uint64_t offset, std::span<std::byte> bytes) const;
    // Visits each record but padding, as it is stored, with the offset of its payload. The record lasts for the visit.
    void for_each_record(const Header& header, const std::function<void(const Record&, uint64_t offset)>& visit) const;
    [[nodiscard]] int descriptor() const { return open_.fd; }
    [[noreturn]] void fail(const std::string& cause) const;

private:
    Stored stored_;
    OpenFile open_;
};

inline Header read_header(const Stored& stored) {
    return StoredReader(stored).header();
}

struct Listed {
    Stored stored;
    Header header;
    bool is_final = false; // it was packed after its process had ended
};

struct Listing {
    std::vector<Listed> images;
    std::string job;                   // of a pack that `iogauge collect` made
    bool is_unfinished = false;        // its writer was killed, or is at work
    std::optional<std::string> damage; // which hides the rest of a pack
};

// The one recording in a process's file, or all in a pack.
Listing list_recordings(const std::filesystem::path& file);

std::filesystem::path pack_of(const std::filesystem::path& directory, std::string_view host);

} // namespace iogauge::recording
