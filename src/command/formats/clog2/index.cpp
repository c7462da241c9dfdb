#include "command/formats/clog2/index.hpp"

#include "command/formats/clog2/cargo.hpp"
#include "command/formats/note_count.hpp"

#include <list>

namespace iogauge::formats::clog2 {
namespace {

using analysis::no_index;
using Kind = analysis::TraceEvent::Kind;

class Indexer {
public:
    Indexer(const LogFile& file, Catalogue& catalogue, analysis::Trace& trace)
        : file_(file), catalogue_(catalogue), trace_(trace) {}

    Index build() {
        file_.for_each_record([&](uint64_t offset, const Record& record) { take(offset, record); });
        list_locations();
        // Records whose time went backwards are moved later when they are read, which may put a send after its receive.
        index_.has_early_receives |= stepped_back_ != 0;
        write_notes();
        return std::move(index_);
    }

private:
    struct Start {
        int32_t event;
        uint64_t offset;
    };

    struct SideLine {
        RecordList records;
        std::vector<uint64_t> starts;
    };

    struct Line {
        RecordList records;
        uint64_t latest = 0;
        std::vector<Start> open;
        std::map<int32_t, uint64_t> open_counts; // by start event
        // This holds, by start event, the start offsets of states that were still open when the state around them
        // ended.
        std::map<int32_t, std::vector<uint64_t>> outlasting;
        std::vector<SideLine> side_lines;
    };

    struct End {
        uint64_t arrow;
        uint64_t time;
        bool is_send;
    };

    void take(uint64_t offset, const Record& record) {
        if (!record.is_event() && record.type != Type::message && record.type != Type::collective &&
            record.type != Type::source_line)
            return;
        const std::optional<uint32_t> process = catalogue_.process_of(record.place);
        if (!process) {
            ++unknown_process_records_;
            return;
        }
        Line& line = lines_[{*process, record.place.thread}];
        const uint64_t time = catalogue_.time_of(offset, record);
        stepped_back_ += time < line.latest;
        line.latest = std::max(line.latest, time);
        trace_.end = std::max(trace_.end, time);
        if (record.is_event())
            return take_event(line, offset, record);
        if (record.type == Type::message)
            return take_message(line, offset, record);
        if (record.type == Type::collective)
            catalogue_.learn_endpoints(offset, record);
        else
            catalogue_.learn_site(record.as<SourceLocation>());
        line.records.add_offset(offset);
    }

    void take_event(Line& line, uint64_t offset, const Record& record) {
        const auto event = record.as<CargoEvent>();
        const Role& role = catalogue_.learn_role(event.event);
        if (role.operation)
            catalogue_.learn_file(IoCargo({event.cargo.data(), cargo_size}).file);
        if (trace_.states[role.state].kind == MpiKind::coll && !catalogue_.has_collective_records) {
            catalogue_.learn_endpoints(offset, record);
            has_bare_collectives_ = true;
        }
        if (role.kind == Kind::enter) {
            line.open.push_back({role.start, offset});
            ++line.open_counts[role.start];
            ++unfinished_;
        } else if (role.kind == Kind::leave && !close(line, role.start)) {
            return move_aside(line, role.start, offset);
        }
        line.records.add_offset(offset);
    }

    bool close(Line& line, int32_t event) {
        if (line.open_counts[event] == 0)
            return false;
        const size_t depth = line.open.rend() - std::find_if(line.open.rbegin(), line.open.rend(),
                                                             [&](const Start& start) { return start.event == event; });
        for (const Start& inner : std::span(line.open).subspan(depth)) {
            line.outlasting[inner.event].push_back(inner.offset);
            --line.open_counts[inner.event];
        }
        line.open.resize(depth - 1);
        --line.open_counts[event];
        --unfinished_;
        return true;
    }

    void move_aside(Line& line, int32_t event, uint64_t final_offset) {
        constexpr size_t most_side_lines = 64;
        std::vector<uint64_t>& starts = line.outlasting[event];
        auto side = std::find_if(line.side_lines.begin(), line.side_lines.end(), [&](const SideLine& candidate) {
            return !starts.empty() && candidate.records.last_offset() < starts.back();
        });
        if (starts.empty() || side - line.side_lines.begin() == most_side_lines) {
            ++startless_;
            return;
        }
        if (side == line.side_lines.end())
            side = line.side_lines.emplace(side);
        side->records.add_offset(starts.back());
        side->records.add_offset(final_offset);
        side->starts.push_back(starts.back());
        starts.pop_back();
        --unfinished_;
    }

    void take_message(Line& line, uint64_t offset, const Record& record) {
        const Endpoints endpoints = catalogue_.learn_endpoints(offset, record);
        if (endpoints.communicator == no_index) {
            ++peerless_;
            return;
        }
        const auto message = record.as<MessageEnd>();
        negative_sizes_ += message.bytes < 0;
        End end{index_.has_both_ends.size(), line.latest, message.kind == MessageEnd::send};
        const auto channel =
            channels_
                .try_emplace({endpoints.communicator, end.is_send ? endpoints.own_member : endpoints.peer_member,
                              end.is_send ? endpoints.peer_member : endpoints.own_member, message.tag})
                .first;
        std::list<End>& waiting = channel->second;
        if (waiting.empty() || waiting.front().is_send == end.is_send) {
            waiting.push_back(end);
            index_.has_both_ends.push_back(false);
        } else {
            const End& other = waiting.front();
            index_.has_early_receives |= end.is_send ? other.time < end.time : end.time < other.time;
            index_.has_both_ends[other.arrow] = true;
            end.arrow = other.arrow;
            waiting.pop_front();
            if (waiting.empty())
                channels_.erase(channel);
        }
        line.records.add_offset(offset);
        line.records.add_arrow(end.arrow);
    }

    void add_location(uint32_t process, uint32_t thread, RecordList records) {
        trace_.locations.push_back({process, thread});
        index_.records.push_back(std::move(records));
    }

    void list_locations() {
        for (uint32_t process = 0; process < trace_.processes.size(); ++process) {
            const auto first = lines_.try_emplace({process, 0}).first;
            const auto after = lines_.lower_bound({process + 1, 0});
            for (auto line = first; line != after; ++line)
                add_location(process, line->first.second, std::move(line->second.records));
            for (auto line = first; line != after; ++line) {
                for (SideLine& side : line->second.side_lines) {
                    for (const uint64_t start : side.starts)
                        index_.moves.push_back({start, index_.records.size()});
                    add_location(process, trace_.locations.back().thread + 1, std::move(side.records));
                }
            }
        }
        std::sort(index_.moves.begin(), index_.moves.end(),
                  [](const Index::Move& a, const Index::Move& b) { return a.start_offset < b.start_offset; });
    }

    void write_notes() {
        std::vector<std::string>& notes = trace_.notes;
        if (has_bare_collectives_)
            notes.emplace_back("MPE logs neither the roots of collectives nor, but for Alltoall, their bytes");
        if (!trace_.files.empty())
            notes.emplace_back("CLOG2 holds only the end of a file's path; * stands for the rest");
        note_count(notes, catalogue_.undefined_events, "states and events that have no definition, and so no name");
        note_count(notes, unfinished_,
                   "states that have no end; each ends with the state around it, or with its thread");
        note_count(notes, startless_, "ends of states that have no start, and are left out");
        note_count(notes, index_.moves.size(),
                   "states that overlap others without nesting, and are shown as further threads");
        note_count(notes, std::count(index_.has_both_ends.begin(), index_.has_both_ends.end(), false),
                   "sends and receives whose other end is not in the file");
        note_count(notes, peerless_, "sends and receives that are left out, since their peer is no rank");
        note_count(notes, negative_sizes_, "sends and receives whose size had overflowed, and counts as 0");
        note_count(notes, unknown_process_records_,
                   "records that are left out, since the file does not say whose their communicator is");
        note_count(notes, stepped_back_, "records that are earlier than the one before them, and are given its time");
    }

    const LogFile& file_;
    Catalogue& catalogue_;
    analysis::Trace& trace_;
    Index index_;
    std::map<std::pair<uint32_t, uint32_t>, Line> lines_; // by process and thread
    // This holds the sends or receives that are not matched yet, by communicator, sender, receiver and tag.
    std::map<std::tuple<uint32_t, uint32_t, uint32_t, int32_t>, std::list<End>> channels_;
    bool has_bare_collectives_ = false;
    uint64_t unfinished_ = 0;
    uint64_t startless_ = 0;
    uint64_t peerless_ = 0;
    uint64_t negative_sizes_ = 0;
    uint64_t unknown_process_records_ = 0;
    uint64_t stepped_back_ = 0;
};

} // namespace

// Seven bits a byte, lowest first; the top bit says that more follow.
void RecordList::add(uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        bytes_ += static_cast<char>(number | 0x80);
    bytes_ += static_cast<char>(number);
}

uint64_t RecordList::Cursor::next() {
    uint64_t number = 0;
    for (int shift = 0; !rest_.empty(); shift += 7) {
        const auto byte = static_cast<uint8_t>(rest_.front());
        rest_.remove_prefix(1);
        number |= uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

Index index_records(const LogFile& file, Catalogue& catalogue, analysis::Trace& trace) {
    return Indexer(file, catalogue, trace).build();
}

} // namespace iogauge::formats::clog2
