// A CLOG2 file as a sequence of sound records.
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

    // Visits all but the ends of blocks. Returns where the records stop, if that is before the end of the log.
    std::optional<uint64_t> for_each_record(const std::function<void(uint64_t offset, const Record&)>& visit) const;
    // Its communicators have their ids from the table. Empty if the file ends first.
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
