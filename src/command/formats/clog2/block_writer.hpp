// Lays records out as a CLOG2 file: the preamble, blocks, and the table of communicators.
#pragma once

#include "command/formats/clog2/records.hpp"

#include <ostream>
#include <span>
#include <string>

namespace iogauge::formats::clog2 {

inline constexpr std::string_view version = "CLOG-02.44";
inline constexpr size_t preamble_size = 1024;

struct Preamble {
    bool big_endian = true;
    bool merged = true; // not one rank's spill file
    size_t block_size = 65536;
    size_t buffered_blocks = 128;
    int32_t ranks = 1;
    int32_t threads = 1;
    // Jumpshot assumes that the event ids within these counts are defined, either as the pairs of a state or as solo
    // events.
    int32_t library_states = 300;
    int32_t user_states = 0;
    int32_t library_solo_events = 0;
    int32_t user_solo_events = 0;
    uint64_t table_offset = 0;
};

class BlockWriter {
public:
    // `out` must be seekable. Write errors are reported only through the stream's state.
    BlockWriter(std::ostream& out, const Preamble& first);

    void add(const Record& record);
    void finish(std::span<const TableEntry> table);

    Preamble preamble; // is written again by `finish`

private:
    void write_preamble();
    void end_block(const Record& last);

    std::ostream& out_;
    std::streampos start_;
    std::string block_;
    size_t used_ = 0;
    uint64_t blocks_ = 0;
};

} // namespace iogauge::formats::clog2
