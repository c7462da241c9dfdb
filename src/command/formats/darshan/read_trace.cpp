// DXT records as a trace. They come file by file, so all calls are held in memory and put in order.
#include "command/analysis/trace/trace.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/formats/darshan/log.hpp"

#include <fmt/format.h>

namespace iogauge::formats::darshan {
namespace {

using analysis::TraceEvent;

struct Call {
    Interval time;
    int64_t offset;
    uint64_t bytes;
    uint32_t file;
    uint8_t state;
    Direction direction;
    bool is_mpi;

    [[nodiscard]] bool holds(const Call& inner) const {
        return is_mpi && !inner.is_mpi && inner.time.start < time.end && inner.time.end <= time.end;
    }
};
using Line = std::vector<Call>;

// A POSIX call nests in the MPI-IO call that spans it. A call that overlaps the one before is cut to fit.
class LineEvents : public analysis::EventStream {
public:
    explicit LineEvents(std::span<const Call> calls) : calls_(calls) {}

    const TraceEvent* next() override {
        if (!open_.empty() && (calls_.empty() || !open_.back()->holds(calls_.front()))) {
            const Call& call = *open_.back();
            open_.pop_back();
            emit(TraceEvent::Kind::leave, call.time.end, call);
            event_.io = {.operation = operation_of(call.direction),
                         .layer = call.is_mpi ? IoLayer::mpiio : IoLayer::posix,
                         .file = call.file,
                         .offset = call.offset < 0 ? std::nullopt : std::optional<uint64_t>(call.offset),
                         .bytes = call.bytes,
                         .time = call.time};
            return &event_;
        }
        if (calls_.empty())
            return nullptr;
        open_.push_back(&calls_.front());
        emit(TraceEvent::Kind::enter, calls_.front().time.start, calls_.front());
        calls_ = calls_.subspan(1);
        return &event_;
    }

private:
    void emit(TraceEvent::Kind kind, uint64_t time, const Call& call) {
        event_ = {.kind = kind, .time = std::max(time, event_.time), .state = call.state};
    }

    std::span<const Call> calls_;
    std::vector<const Call*> open_;
    TraceEvent event_;
};

class DxtTrace : public analysis::Trace {
public:
    explicit DxtTrace(Log& log) {
        command = log.job().command;
        start_realtime_ns = log.job().start_realtime_ns;
        end = log.job().elapsed.value_or(0);
        for (const Module module : {Module::dxt_posix, Module::dxt_mpiio}) {
            try {
                read(log, module);
            } catch (const recording::BadRecording& error) {
                errors.emplace_back(error.what());
            }
        }
        const std::string program = command.empty() ? "" : std::filesystem::path(command[0]).filename().string();
        for (auto& [number, rank] : std::exchange(ranks_, {})) {
            const size_t first_line = lines_.size();
            for (auto& [thread, calls] : rank.threads)
                add_lines(std::move(calls));
            for (uint32_t line = 0; line < lines_.size() - first_line; ++line)
                locations.push_back({static_cast<uint32_t>(processes.size()), line});
            processes.push_back({number, 0, rank.host, program});
        }
        notes = log.remarks();
        notes.emplace_back("DXT holds only POSIX and MPI-IO reads and writes, so the trace has no opens, syncs, other "
                           "metadata calls or STDIO");
        if (moved_calls_ != 0)
            notes.push_back(fmt::format("{} calls overlap others of their rank, and are on further lines that need not "
                                        "be the program's threads",
                                        moved_calls_));
        if (doubtful_calls_ != 0)
            notes.push_back(fmt::format("{} calls have a negative length or an impossible time, for which 0 is shown",
                                        doubtful_calls_));
    }

    [[nodiscard]] std::unique_ptr<analysis::EventStream> events_of(size_t location) const override {
        return std::make_unique<LineEvents>(lines_.at(location));
    }

private:
    struct Rank {
        std::string host;
        std::map<uint64_t, Line> threads;
    };

    void read(Log& log, Module module) {
        const bool is_mpi = module == Module::dxt_mpiio;
        Rank* rank = nullptr;
        uint32_t file = 0;
        ByDirection<std::optional<uint8_t>> known_states;
        log.read_calls(
            module,
            [&](RecordHead head, const std::string& host) {
                rank = &ranks_[head.rank];
                rank->host = host;
                const auto [known, is_new] = file_indices_.try_emplace(head.id, files.size());
                if (is_new)
                    files.push_back(log.name(head.id));
                file = known->second;
            },
            [&](const TracedCall& call) {
                const Segment& segment = call.segment;
                std::optional<uint8_t>& state = known_states[call.direction];
                if (!state)
                    state = add_state(is_mpi, call.direction);
                rank->threads[call.thread].push_back(
                    {call.time(), segment.offset, call.bytes(), file, *state, call.direction, is_mpi});
                end = std::max(end, call.time().end);
                doubtful_calls_ += !(segment.length >= 0 && segment.start >= 0 && segment.start <= segment.end &&
                                     segment.end <= longest_seconds);
            });
    }

    uint8_t add_state(bool is_mpi, Direction direction) {
        const std::string name(io_operation_names[static_cast<size_t>(operation_of(direction))]);
        states.push_back(is_mpi ? analysis::StateType{"MPI-IO " + name, StateFamily::mpi, MpiKind::io}
                                : analysis::StateType{name, StateFamily::io});
        return states.size() - 1;
    }

    // Calls overlap when they are asynchronous, or of threads that the log does not tell apart.
    void add_lines(Line calls) {
        constexpr size_t most_lines = 256;
        std::stable_sort(calls.begin(), calls.end(), [](const Call& a, const Call& b) {
            return std::tuple(a.time.start, !a.is_mpi, a.time.end) < std::tuple(b.time.start, !b.is_mpi, b.time.end);
        });
        struct Busy {
            uint64_t in_posix = 0; // the time until which the line is busy
            uint64_t in_mpi = 0;
        };
        std::vector<Busy> busy;
        const size_t first_line = lines_.size();
        for (const Call& call : calls) {
            const auto is_free = [&](const Busy& line) {
                return call.time.start >= line.in_posix &&
                       (call.time.start >= line.in_mpi || (!call.is_mpi && call.time.end <= line.in_mpi));
            };
            const size_t line =
                std::min<size_t>(std::find_if(busy.begin(), busy.end(), is_free) - busy.begin(), most_lines - 1);
            if (line == busy.size()) {
                busy.emplace_back();
                lines_.emplace_back();
            }
            uint64_t& until = call.is_mpi ? busy[line].in_mpi : busy[line].in_posix;
            until = std::max(until, call.time.end);
            lines_[first_line + line].push_back(call);
            moved_calls_ += line != 0;
        }
    }

    std::map<int, Rank> ranks_;
    std::unordered_map<uint64_t, uint32_t> file_indices_;
    std::vector<Line> lines_; // by location
    uint64_t moved_calls_ = 0;
    uint64_t doubtful_calls_ = 0;
};

} // namespace
} // namespace iogauge::formats::darshan

namespace iogauge::formats {

std::unique_ptr<analysis::Trace> read_darshan_trace(const std::filesystem::path& file) {
    darshan::Log log(file);
    if (!log.can_read(darshan::Module::dxt_posix) && !log.can_read(darshan::Module::dxt_mpiio))
        return nullptr;
    return std::make_unique<darshan::DxtTrace>(log);
}

} // namespace iogauge::formats
