#include "command/formats/clog2/log_file.hpp"

#include <charconv>
#include <fmt/format.h>
#include <utility>

namespace iogauge::formats::clog2 {
namespace {

constexpr size_t scanning_window = 1 << 16;
constexpr int32_t most_threads = 1 << 22;

// The preamble's strings. Readers go by position, so a title is not checked.
class Fields {
public:
    Fields(const TraceFile& file, std::string_view text) : file_(file), text_(text) {}

    std::string_view next() {
        last_ = next_;
        next_ = text_.find('\0', last_) + 1;
        if (next_ == 0)
            file_.damaged(last_, "the preamble's text has no end");
        return text_.substr(last_, next_ - last_ - 1);
    }

    bool flag(std::string_view what) {
        next();
        const std::string_view value = next();
        if (!value.starts_with("TRUE") && !value.starts_with("FALSE"))
            file_.damaged(last_, fmt::format("the preamble's {} is neither TRUE nor FALSE", what));
        return value[0] == 'T';
    }

    int32_t untitled_number(std::string_view what, int32_t least, int32_t most = INT32_MAX) {
        const std::string_view digits = next();
        int32_t value = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
        if (error != std::errc() || end != digits.end() || value < least || value > most)
            file_.damaged(last_, fmt::format("the preamble's {} is no number from {} to {}", what, least, most));
        return value;
    }

    int32_t number(std::string_view what, int32_t least, int32_t most = INT32_MAX) {
        next();
        return untitled_number(what, least, most);
    }

    void skip(int fields) {
        for (int string = 0; string < 2 * fields; ++string)
            next();
    }

private:
    const TraceFile& file_;
    std::string_view text_;
    size_t last_ = 0;
    size_t next_ = 0;
};

} // namespace

LogFile::LogFile(const std::filesystem::path& path) : TraceFile(path) {
    read_preamble();
    read_table();
}

void LogFile::read_preamble() {
    Window window(*this, preamble_size);
    const char* text = window.bytes_at(0, preamble_size);
    if (!text)
        refuse(fmt::format("truncated at offset {}, within CLOG2's preamble", size()));
    Fields fields(*this, {text, preamble_size});
    if (fields.next() != version)
        refuse(fmt::format("the version at offset 0 is not {}, the only one that can be read", version));
    preamble.big_endian = fields.flag("byte order");
    preamble.merged = fields.flag("finalized flag");
    preamble.block_size = fields.number("block size", Record::head_size);
    fields.skip(1);
    preamble.ranks = fields.number("number of ranks", 1, most_ranks);
    preamble.threads = fields.number("number of threads", 0, most_threads);
    fields.skip(8);
    const uint64_t units = fields.number("table offset", 0);
    const uint64_t unit = fields.untitled_number("table offset", 0);
    preamble.table_offset = units * unit + fields.untitled_number("table offset", 0);
}

// Only aliases of communicator ids are read from the table. The records hold everything else, so a file without a table
// can still be read.
void LogFile::read_table() {
    Window window(*this, scanning_window);
    const char* bytes = preamble.table_offset > preamble_size ? window.bytes_at(preamble.table_offset, 4) : nullptr;
    const int32_t count = bytes ? decode_integer(bytes, preamble.big_endian) : 0;
    for (int32_t index = 0; index < count; ++index) {
        bytes = window.bytes_at(preamble.table_offset + 4 + index * sizeof(TableEntry), sizeof(TableEntry));
        if (!bytes)
            return;
        const int32_t id = decode_integer(bytes + offsetof(TableEntry, id), preamble.big_endian);
        const int32_t kind = decode_integer(bytes + offsetof(TableEntry, kind), preamble.big_endian);
        if (kind == TableEntry::local && id >= 0 && id < index)
            aliases_.emplace(index, id);
    }
}

int32_t LogFile::id_of(int32_t index) const {
    const auto alias = aliases_.find(index);
    return alias == aliases_.end() ? index : alias->second;
}

void LogFile::check(uint64_t offset, const Record& record) const {
    const auto within = [&](std::string_view what, int32_t value, int32_t count) {
        if (value < 0 || value >= count)
            damaged(offset, fmt::format("{} {} is not from 0 to {}", what, value, count - 1));
    };
    within("the communicator", record.place.communicator, INT32_MAX);
    within("the rank", record.place.rank, preamble.ranks);
    // A spill file's preamble was written before its threads were counted.
    within("the thread", record.place.thread, preamble.merged ? std::max(preamble.threads, 1) : most_threads);
    if (record.type == Type::message) {
        const int32_t kind = record.as<MessageEnd>().kind;
        if (kind != MessageEnd::send && kind != MessageEnd::receive)
            damaged(offset, fmt::format("a message's kind {} is neither send nor receive", kind));
    } else if (record.type == Type::membership) {
        const auto member = record.as<Membership>();
        if (member.kind != Membership::freed && member.kind != Membership::remote) {
            within("the new communicator's rank", member.rank, preamble.ranks);
            within("the world rank", member.world_rank, preamble.ranks);
        }
    }
}

std::optional<Record> LogFile::record_at(Window& window, uint64_t offset) const {
    const char* bytes = window.bytes_at(offset, Record::head_size);
    if (!bytes)
        return std::nullopt;
    const Type type = decode_type(bytes, preamble.big_endian);
    if (size_of(type) == 0)
        damaged(offset, fmt::format("{} is no type of CLOG2 record", static_cast<int32_t>(type)));
    bytes = window.bytes_at(offset, size_of(type));
    if (!bytes)
        return std::nullopt;
    Record record = decode(bytes, preamble.big_endian);
    record.place.communicator = id_of(record.place.communicator);
    if (type == Type::message) {
        auto end = record.as<MessageEnd>();
        end.peer_communicator = id_of(end.peer_communicator);
        record.set(end);
    } else if (type == Type::membership) {
        auto member = record.as<Membership>();
        member.communicator = id_of(member.communicator);
        record.set(member);
    }
    return record;
}

std::optional<uint64_t> LogFile::for_each_record(const std::function<void(uint64_t, const Record&)>& visit) const {
    Window window(*this, scanning_window);
    uint64_t block_end = preamble_size + preamble.block_size;
    for (uint64_t offset = preamble_size;;) {
        if (offset + Record::head_size > block_end)
            damaged(offset, "a block has no end record");
        const std::optional<Record> record = record_at(window, offset);
        if (!record)
            return std::min(offset, size());
        if (offset + size_of(record->type) > block_end)
            damaged(offset, "a record crosses the end of its block");
        if (record->type == Type::end_log) {
            // Zeroed bytes decode as an end_log record, so this one may be damage or unwritten space rather than the
            // real end.
            if (block_end < preamble.table_offset)
                damaged(offset, fmt::format("the log ends, but its blocks go on to offset {}", preamble.table_offset));
            return record->time == 0 && preamble.table_offset == 0 ? std::optional(offset) : std::nullopt;
        }
        if (record->type == Type::end_block) {
            if (block_end == preamble.table_offset)
                return offset;
            offset = std::exchange(block_end, block_end + preamble.block_size);
            continue;
        }
        check(offset, *record);
        visit(offset, *record);
        offset += size_of(record->type);
    }
}

} // namespace iogauge::formats::clog2
