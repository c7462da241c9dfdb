#include "command/formats/clog2/cargo.hpp"
#include "command/formats/note_count.hpp"
#include "command/formats/tlog/records.hpp"
#include "command/formats/tlog/types.hpp"
#include "command/formats/trace_file.hpp"

#include <fmt/format.h>
#include <utility>

namespace iogauge::formats {
namespace tlog {
namespace {

using analysis::TraceEvent;
using Kind = TraceEvent::Kind;
using namespace std::string_view_literals;

struct Dialect {
    bool wide_id;
    TlogLayout types;
};

// tlog has no magic number, so a file is recognised by its first record, which is always the "log start" of id 0.
std::optional<Dialect> dialect_of(std::string_view start) {
    if (start.starts_with("\2\0\0\0"sv))
        return Dialect{false, TlogLayout::classic};
    if (start.starts_with("\0\0\1\0"sv))
        return Dialect{true, TlogLayout::later};
    if (start.starts_with("\0\0\2\0"sv)) // after Omni's tlog_conv
        return Dialect{true, TlogLayout::classic};
    return std::nullopt;
}

class LogTrace : public analysis::Trace {
public:
    explicit LogTrace(const std::filesystem::path& path) : file_(path) {
        TraceFile::Window window(file_, 64 * block_size);
        const char* first = window.bytes_at(0, record_size);
        const auto dialect = first ? dialect_of({first, record_size}) : std::nullopt;
        if (!dialect)
            file_.refuse(fmt::format("truncated at offset {}, within tlog's first record", file_.size()));
        dialect_ = *dialect;
        std::map<uint16_t, Line> lines;
        for (uint64_t offset = 0; const char* bytes = window.bytes_at(offset, record_size); offset += record_size)
            if (const Record record = decode(bytes, dialect_.wide_id); record.type != padding_type)
                take(lines[record.id], offset, record);
        end -= origin_;
        list_locations(lines);
    }

    [[nodiscard]] std::unique_ptr<analysis::EventStream> events_of(size_t location) const override {
        return std::make_unique<Events>(*this, lines_.at(location));
    }

private:
    // The open states of one id.
    class Nesting {
    public:
        struct Open {
            uint8_t type;
            uint32_t state;
        };

        void enter(Open state) {
            open_.push_back(state);
            ++counts_[state.type];
        }
        uint32_t leave() {
            const Open innermost = open_.back();
            open_.pop_back();
            --counts_[innermost.type];
            return innermost.state;
        }
        [[nodiscard]] bool holds(uint8_t type) const { return counts_[type] != 0; }
        [[nodiscard]] bool is_innermost(uint8_t type) const { return open_.back().type == type; }
        [[nodiscard]] size_t depth() const { return open_.size(); }

    private:
        std::vector<Open> open_;
        std::array<uint32_t, later_meanings[std::size(later_meanings) - 1].type> counts_{};
    };

    struct Line {
        uint16_t id = 0;
        std::vector<uint64_t> blocks; // their offsets
        Nesting nesting;
        int64_t latest = INT64_MIN;
        bool has_ended = false;
    };

    class Events : public analysis::EventStream {
    public:
        Events(const LogTrace& trace, const Line& line)
            : trace_(trace), line_(line), window_(trace.file_, block_size) {}

        const TraceEvent* next() override {
            for (; place_ < line_.blocks.size() * block_size; place_ += record_size) {
                const uint64_t offset = line_.blocks[place_ / block_size] + place_ % block_size;
                const char* bytes = window_.bytes_at(offset, record_size);
                const Record record = bytes ? decode(bytes, trace_.dialect_.wide_id) : Record{};
                if (record.type == padding_type || record.id != line_.id)
                    continue;
                const Meaning& meaning = trace_.checked_meaning(offset, record);
                const bool leaves = record.type != meaning.type;
                if (leaves && !nesting_.holds(meaning.type))
                    continue;
                now_ = std::max(now_, trace_.file_.checked_time(record.time, offset) - trace_.origin_);
                const bool ends_inner = leaves ? !nesting_.is_innermost(meaning.type) : meaning.name == end_name;
                if (ends_inner && nesting_.depth() != 0)
                    return leave_unfinished();
                place_ += record_size;
                return translate(record, meaning);
            }
            return nesting_.depth() == 0 ? nullptr : leave_unfinished();
        }

    private:
        TraceEvent* emit(Kind kind, uint32_t state) {
            event_ = {.kind = kind, .time = static_cast<uint64_t>(now_), .state = state};
            return &event_;
        }

        const TraceEvent* leave_unfinished() {
            emit(Kind::leave, nesting_.leave())->unfinished = true;
            return &event_;
        }

        const TraceEvent* translate(const Record& record, const Meaning& meaning) {
            if (record.type != meaning.type)
                emit(Kind::leave, nesting_.leave());
            else
                emit(meaning.is_state ? Kind::enter : Kind::moment, trace_.states_.at(key_of(record, meaning)));
            if (event_.kind == Kind::enter)
                nesting_.enter({meaning.type, event_.state});
            if (record.arg1 != 0 || record.arg2 != 0) {
                clog2::pack(event_.cargo, record.arg1, sizeof record.arg1);
                clog2::pack(event_.cargo, record.arg2, sizeof record.arg2);
            }
            return &event_;
        }

        const LogTrace& trace_;
        const Line& line_;
        TraceFile::Window window_;
        uint64_t place_ = 0; // in the line's blocks, as if they were adjacent
        int64_t now_ = 0;
        Nesting nesting_;
        TraceEvent event_;
    };

    static std::pair<uint8_t, int16_t> key_of(const Record& record, const Meaning& meaning) {
        return {meaning.type, meaning.is_numbered ? record.arg1 : 0};
    }

    [[nodiscard]] const Meaning& checked_meaning(uint64_t offset, const Record& record) const {
        const Meaning* meaning = meaning_of(dialect_.types, record.type);
        if (!meaning)
            file_.damaged(offset, fmt::format("{} is no type of tlog record", record.type));
        if (dialect_.types == TlogLayout::classic && record.id >= most_threads)
            file_.damaged(offset, fmt::format("the thread {} is not from 0 to {}", record.id, most_threads - 1));
        return *meaning;
    }

    void define(const Record& record, const Meaning& meaning) {
        if (states_.try_emplace(key_of(record, meaning), states.size()).second)
            states.push_back(
                {.name =
                     meaning.is_numbered ? fmt::format("{} {}", meaning.name, record.arg1) : std::string(meaning.name),
                 .family = meaning.construct == Construct::none ? StateFamily::region : StateFamily::openmp,
                 .construct = meaning.construct,
                 .is_moment = !meaning.is_state,
                 .cargo_format = std::string(arguments_format)});
    }

    void take(Line& line, uint64_t offset, const Record& record) {
        const Meaning& meaning = checked_meaning(offset, record);
        const int64_t time = file_.checked_time(record.time, offset);
        // Times can be negative, because a clock that was aligned to rank 0's may start before rank 0's clock does.
        origin_ = std::min(origin_, time);
        end = std::max(static_cast<int64_t>(end), time);
        stepped_back_ += time < line.latest;
        line.latest = std::max(line.latest, time);
        line.has_ended = meaning.name == end_name;
        if (const uint64_t block = offset - offset % block_size; line.blocks.empty() || line.blocks.back() != block)
            line.blocks.push_back(block);

        if (line.has_ended)
            unfinished_ += std::exchange(line.nesting, {}).depth();
        if (record.type == meaning.type) {
            define(record, meaning);
            if (meaning.is_state)
                line.nesting.enter({meaning.type, 0});
        } else if (line.nesting.holds(meaning.type)) {
            for (; !line.nesting.is_innermost(meaning.type); line.nesting.leave())
                ++unfinished_;
            line.nesting.leave();
        } else {
            ++startless_;
        }
    }

    void list_locations(std::map<uint16_t, Line>& lines) {
        const bool ids_are_ranks = dialect_.types == TlogLayout::later;
        bool is_whole = file_.size() % block_size == 0;
        for (auto& [id, line] : lines) {
            if (ids_are_ranks || processes.empty())
                processes.push_back({.rank = id});
            locations.push_back({static_cast<uint32_t>(processes.size() - 1), ids_are_ranks ? 0U : id});
            is_whole &= line.has_ended;
            unfinished_ += std::exchange(line.nesting, {}).depth();
            line.id = id;
            lines_.push_back(std::move(line));
        }
        if (!is_whole)
            notes.push_back(
                fmt::format("the file is truncated: it stops at offset {}, and the rest is missing", file_.size()));
        note_count(notes, unfinished_,
                   "states that have no end; each ends with the state around it, or with its thread");
        note_count(notes, startless_, "ends of states that have no start, and are left out");
        note_count(notes, stepped_back_, "records that are earlier than the one before them, and are given its time");
    }

    TraceFile file_;
    Dialect dialect_{};
    int64_t origin_ = 0;
    std::vector<Line> lines_; // by location
    std::map<std::pair<uint8_t, int16_t>, uint32_t> states_;
    uint64_t unfinished_ = 0;
    uint64_t startless_ = 0;
    uint64_t stepped_back_ = 0;
};

} // namespace
} // namespace tlog

bool is_tlog(const FileStart& start) {
    // The first record, "log start", has no arguments, so its arg2 must be 0.
    constexpr std::string_view no_arg2("\0\0\0\0", 4);
    return tlog::dialect_of(start.bytes) && start.bytes.substr(4, 4) == no_arg2;
}

std::unique_ptr<analysis::Trace> read_tlog(const std::filesystem::path& file) {
    return std::make_unique<tlog::LogTrace>(file);
}

} // namespace iogauge::formats
