// The file of a single process, opened once to be looked at and copied.
#pragma once

#include "command/load/running.hpp"
#include "command/load/stored.hpp"
#include "core/recording/account.hpp"

#include <functional>

namespace iogauge::cli {

class UnpackedFile {
public:
    // Throws BadRecording, for a link too.
    explicit UnpackedFile(const std::filesystem::path& file);

    [[nodiscard]] recording::Header header() const { return reader_.header(); }
    [[nodiscard]] bool has_writers() const;
    [[nodiscard]] bool is_open_elsewhere() const;
    // Whether it is this node's, and nothing will write to it again.
    [[nodiscard]] bool is_finished() const;

    // The copy will have this end, which someone else has seen.
    void add_end(const recording::ChildEnd& end) { end_ = end; }

    // Hands `write` the header and the records, in pieces. The unused rest of the file is left behind.
    void copy_used_part(const std::function<void(std::span<const std::byte>)>& write) const;
    // The copy appears whole or not at all. `charged` goes into its header, for whoever removes it. Throws on failure.
    void copy_to(const std::filesystem::path& name, uint64_t charged = 0) const;

private:
    [[nodiscard]] bool is_refused(int lease) const;

    recording::StoredReader reader_;
    std::optional<recording::ChildEnd> end_;
};

// The files in `directory` that this node wrote, by their names, process by process.
std::vector<std::vector<std::filesystem::path>> files_by_process(const std::filesystem::path& directory);

// Those of them whose processes have ended, and that nobody is reading.
std::vector<std::filesystem::path> files_of_ended_processes(const std::filesystem::path& directory);

using analysis::own_host;

} // namespace iogauge::cli
