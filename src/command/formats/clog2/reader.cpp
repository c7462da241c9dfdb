#include "command/formats/clog2/cargo.hpp"
#include "command/formats/clog2/clog2.hpp"
#include "command/formats/clog2/early_receives.hpp"
#include "command/formats/clog2/index.hpp"
#include "command/formats/clog2/mpe_ids.hpp"

namespace iogauge::formats {
namespace clog2 {
namespace {

using analysis::no_index;
using analysis::TraceEvent;
using Kind = TraceEvent::Kind;

struct LogTrace : analysis::Trace {
    explicit LogTrace(const std::filesystem::path& path)
        : file(path), catalogue(file, *this), index(index_records(file, catalogue, *this)) {}

    [[nodiscard]] std::unique_ptr<analysis::EventStream> events_of(size_t location) const override;

    LogFile file;
    Catalogue catalogue;
    Index index;
};

class LogEvents : public analysis::EventStream {
public:
    LogEvents(const LogTrace& trace, size_t location)
        : trace_(trace), location_(location), records_(trace.index.records.at(location)),
          window_(trace.file, window_size(trace.locations.size())) {}

    const TraceEvent* next() override {
        for (;;) {
            if (!held_ && !read_record())
                return open_.empty() ? nullptr : &leave_unfinished();
            const Record& record = *held_;
            if (record.is_event()) {
                const Role& role = trace_.catalogue.role(record.as<BareEvent>().event);
                if (role.kind == Kind::leave && !open_.empty() && open_.back().start != role.start)
                    return &leave_unfinished();
            }
            const bool is_event = translate(record);
            held_.reset();
            if (is_event)
                return &event_;
        }
    }

private:
    struct Open {
        int32_t start;
        uint32_t state;
        uint64_t time;
        uint32_t site = no_index;
        std::optional<analysis::CollectiveDetail> collective = {};
    };

    // The records of all locations are interleaved, so with many locations a large read buffer would mostly hold other
    // locations' records.
    static size_t window_size(size_t locations) { return locations <= 64 ? 16384 : 1024; }

    [[nodiscard]] bool has_moved_away(uint64_t offset) const {
        const auto& moves = trace_.index.moves;
        const auto move =
            std::partition_point(moves.begin(), moves.end(), [&](auto& it) { return it.start_offset < offset; });
        return move != moves.end() && move->start_offset == offset && move->location != location_;
    }

    bool read_record() {
        while (!records_.at_end()) {
            const uint64_t offset = records_.next_offset();
            if (has_moved_away(offset))
                continue;
            held_ = trace_.file.record_at(window_, offset);
            if (!held_)
                trace_.file.refuse("it changed while it was read");
            now_ = std::max(now_, trace_.catalogue.time_of(offset, *held_));
            return true;
        }
        return false;
    }

    TraceEvent& leave_innermost() {
        const Open& open = open_.back();
        event_ = {
            .kind = Kind::leave, .time = now_, .state = open.state, .site = open.site, .collective = open.collective};
        open_.pop_back();
        return event_;
    }

    TraceEvent& leave_unfinished() {
        settle_site();
        leave_innermost().unfinished = true;
        return event_;
    }

    // A source line record is not linked to any event. It belongs to the solo event right after it if there is one, and
    // otherwise to the enclosing state.
    void settle_site() {
        if (site_ != no_index && !open_.empty())
            open_.back().site = site_;
        site_ = no_index;
    }

    bool translate(const Record& record) {
        if (record.is_event())
            return translate_event(record);
        settle_site();
        if (record.type == Type::message) {
            translate_message(record);
            return true;
        }
        if (record.type == Type::source_line) {
            site_ = trace_.catalogue.site(record.as<SourceLocation>());
        } else if (record.type == Type::collective && !open_.empty()) {
            const auto call = record.as<Collective>();
            analysis::CollectiveDetail& detail = open_.back().collective.emplace();
            detail.communicator = trace_.catalogue.endpoints(record).communicator;
            const bool has_root = detail.communicator != no_index && call.root >= 0 &&
                                  call.root < std::ssize(trace_.communicators[detail.communicator].members);
            detail.root = has_root ? call.root : no_index;
            detail.bytes[writing] = std::max(call.bytes, 0);
        }
        return false;
    }

    bool translate_event(const Record& record) {
        const auto logged = record.as<CargoEvent>();
        const Role& role = trace_.catalogue.role(logged.event);
        uint64_t start_time = now_;
        if (role.kind != Kind::moment)
            settle_site();
        if (role.kind != Kind::leave) {
            event_ = {.kind = role.kind, .time = now_, .state = role.state, .site = std::exchange(site_, no_index)};
            if (role.kind == Kind::enter)
                open_.push_back({role.start, role.state, now_});
        } else if (!open_.empty()) {
            start_time = open_.back().time;
            leave_innermost();
            if (trace_.states[role.state].kind == MpiKind::coll && !trace_.catalogue.has_collective_records)
                event_.collective = {.communicator = trace_.catalogue.endpoints(record).communicator};
        } else {
            return false;
        }
        if (record.type == Type::cargo_event)
            decode_cargo(role, {logged.cargo.data(), cargo_size}, start_time);
        return true;
    }

    void decode_cargo(const Role& role, std::string_view cargo, uint64_t start_time) {
        if (role.operation) {
            if (event_.kind == Kind::leave)
                event_.io = io_detail(*role.operation, IoCargo(cargo), start_time);
        } else if (role.format == value_format) {
            event_.value = unpack(cargo, 8);
        } else if (role.format == collective_format) {
            if (event_.kind != Kind::leave)
                return;
            auto& bytes = (event_.collective ? *event_.collective : event_.collective.emplace()).bytes;
            bytes[writing] = unpack(cargo, 8);
            bytes[reading] = unpack(cargo, 8);
        } else {
            event_.cargo = role.format.empty() ? cargo : cargo.substr(0, packed_size(role.format, cargo));
            if (role.format == all_to_all_format && event_.collective)
                for (const Direction direction : {writing, reading})
                    event_.collective->bytes[direction] = std::max<int64_t>(unpack(cargo, 4), 0);
        }
    }

    [[nodiscard]] analysis::IoDetail io_detail(IoOperation operation, const IoCargo& call, uint64_t start_time) const {
        const bool failed = call.bytes < 0;
        return {.operation = operation,
                .layer = trace_.states[event_.state].family == StateFamily::mpi ? IoLayer::mpiio : IoLayer::posix,
                .file = trace_.catalogue.file(call.file),
                .offset = call.offset < 0 ? std::nullopt : std::optional<uint64_t>(call.offset),
                .bytes = failed ? 0 : static_cast<uint64_t>(call.bytes),
                .failed = failed,
                .error = failed ? static_cast<int>(-std::max<int64_t>(call.bytes, -INT32_MAX)) : 0,
                .time = {start_time, now_}};
    }

    // The file does not say which earlier call posted a receive that a wait completes.
    [[nodiscard]] uint64_t posting_time() const {
        if (open_.empty())
            return 0;
        const std::string& name = trace_.states[open_.back().state].name;
        return name == "MPI_Recv" || name.starts_with("MPI_Sendrecv") ? open_.back().time : 0;
    }

    void translate_message(const Record& record) {
        const Index& index = trace_.index;
        const auto logged = record.as<MessageEnd>();
        const bool is_send = logged.kind == MessageEnd::send;
        const Endpoints endpoints = trace_.catalogue.endpoints(record);
        const uint64_t arrow = records_.next_arrow();
        if (const auto later = index.put_off.find(arrow); later != index.put_off.end() && !is_send)
            now_ = std::max(now_, later->second);
        event_ = {.kind = is_send ? Kind::send : Kind::receive,
                  .time = now_,
                  .message = {.communicator = endpoints.communicator,
                              .own_member = endpoints.own_member,
                              .peer_member = endpoints.peer_member,
                              .tag = logged.tag,
                              .bytes = static_cast<uint64_t>(std::max(logged.bytes, 0)),
                              .arrow = index.has_both_ends.at(arrow) ? std::optional(arrow) : std::nullopt,
                              .posted = is_send ? 0 : posting_time()}};
    }

    const LogTrace& trace_;
    size_t location_;
    RecordList::Cursor records_;
    TraceFile::Window window_;
    std::optional<Record> held_; // read, but not yet translated
    uint64_t now_ = 0;
    uint32_t site_ = no_index;
    std::vector<Open> open_;
    TraceEvent event_;
};

std::unique_ptr<analysis::EventStream> LogTrace::events_of(size_t location) const {
    return std::make_unique<LogEvents>(*this, location);
}

} // namespace
} // namespace clog2

bool is_clog2(const FileStart& start) {
    return start.bytes.starts_with("CLOG-");
}

std::unique_ptr<analysis::Trace> read_clog2(const std::filesystem::path& file) {
    auto trace = std::make_unique<clog2::LogTrace>(file);
    if (trace->index.has_early_receives)
        put_off_early_receives(*trace, trace->index);
    return trace;
}

} // namespace iogauge::formats
