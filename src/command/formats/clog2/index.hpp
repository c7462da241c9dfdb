// Which records of a CLOG2 file belong to which location, and which sends and receives belong together.
#pragma once

#include "command/formats/clog2/catalogue.hpp"

#include <utility>

namespace iogauge::formats::clog2 {

// A list of increasing file offsets, in which the offset of a send or receive is followed by its arrow number. Offsets
// are stored as variable-length differences, so most take one byte.
class RecordList {
public:
    void add_offset(uint64_t offset) { add(offset - std::exchange(last_offset_, offset)); }
    void add_arrow(uint64_t arrow) { add(arrow); }
    [[nodiscard]] uint64_t last_offset() const { return last_offset_; }

    class Cursor {
    public:
        explicit Cursor(const RecordList& list) : rest_(list.bytes_) {}
        [[nodiscard]] bool at_end() const { return rest_.empty(); }
        uint64_t next_offset() { return offset_ += next(); }
        uint64_t next_arrow() { return next(); }

    private:
        uint64_t next();

        std::string_view rest_;
        uint64_t offset_ = 0;
    };

private:
    void add(uint64_t number);

    std::string bytes_;
    uint64_t last_offset_ = 0;
};

struct Index {
    std::vector<RecordList> records; // by location
    // MPE lets states overlap without nesting. A state that outlasts the state around it is moved to an extra location
    // of its process.
    struct Move {
        uint64_t start_offset;
        size_t location;
    };
    std::vector<Move> moves;         // by offset
    std::vector<bool> has_both_ends; // by arrow
    bool has_early_receives = false;
    std::unordered_map<uint64_t, uint64_t> put_off; // by arrow, the corrected time of an early receive
};

// Also gives the trace its locations and its end.
Index index_records(const LogFile& file, Catalogue& catalogue, analysis::Trace& trace);

} // namespace iogauge::formats::clog2
