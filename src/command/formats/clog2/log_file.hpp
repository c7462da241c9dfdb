// Reads a CLOG2 file as a sequence of validated records.
#pragma once

#include "command/formats/clog2/block_writer.hpp"
#include "command/formats/trace_file.hpp"

#include <functional>
#include <map>
#include <optional>

namespace iogauge::formats::clog2 {

inline constexpr int32_t most_ranks = 1 << 22;

class LogFile : public TraceFile {
public:
    explicit LogFile(const std::filesystem::path& path);

    // Visits every record except the end markers. If the file is truncated, it returns the offset at which the records
    // stop.
    std::optional<uint64_t> for_each_record(const std::function<void(uint64_t offset, const Record&)>& visit) const;
    // Returns the record with its communicator ids resolved through the table, or nothing if the file ends before the
    // record does.
    std::optional<Record> record_at(Window& window, uint64_t offset) const;

    Preamble preamble;

private:
    void read_preamble();
    void read_table();
    void check(uint64_t offset, const Record& record) const;
    [[nodiscard]] int32_t id_of(int32_t index) const;

    std::map<int32_t, int32_t> aliases_; // the table's entries that repeat another's id
};

} // namespace iogauge::formats::clog2
