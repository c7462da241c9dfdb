// One rank's records: in memory, and beyond a limit in a spill file.
#pragma once

#include "command/formats/clog2/block_writer.hpp"
#include "settings.hpp"

#include <deque>
#include <fstream>
#include <optional>

namespace iogauge::mpe {

namespace clog2 = formats::clog2;

// A batch is a string of encoded records. It ends with the string, or earlier at a record that ends a block.
void append(std::string& batch, const clog2::Record& record);
std::optional<clog2::Record> take_record(std::string_view& batch);

class LocalLog {
public:
    LocalLog(const Settings& settings, int rank, int ranks) : settings_(settings), rank_(rank), ranks_(ranks) {}

    void add(const clog2::Record& record);
    [[nodiscard]] bool is_full() const { return batches_.size() > settings_.buffered_blocks && !cannot_spill_; }
    // Moves the records to the spill file. If that file cannot be created, they stay in memory.
    void spill();

    // After `close`, repeated calls of `next_batch` return every record once, and then an empty string.
    void close(std::span<const clog2::TableEntry> table);
    std::string next_batch();

    bool has_lost_records = false;

private:
    bool open_file();
    void complain(const char* consequence) const;

    const Settings& settings_;
    int rank_;
    int ranks_;
    std::deque<std::string> batches_;
    std::string path_;
    std::fstream file_;
    std::optional<clog2::BlockWriter> writer_;
    bool cannot_spill_ = false;
    uint64_t unread_blocks_ = 0;
};

} // namespace iogauge::mpe
