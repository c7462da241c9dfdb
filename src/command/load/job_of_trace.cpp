#include "command/load/job_of_trace.hpp"

#include "command/analysis/file_merger.hpp"
#include "core/model/event.hpp"
#include "core/model/regions.hpp"

#include <unordered_map>
#include <utility>

namespace iogauge::analysis {
namespace {

using Kind = TraceEvent::Kind;

class JobBuilder {
public:
    JobBuilder(const Trace& trace, const LoadOptions& options)
        : trace_(trace), options_(options), regions_(options.per_rank) {
        for (const StateType& state : trace.states)
            functions_.push_back(state.family == StateFamily::mpi && !state.is_moment ? mpi_function_named(state.name)
                                                                                      : std::nullopt);
        for (const Communicator& communicator : trace.communicators)
            world_size_ = std::max<int64_t>(world_size_, std::ssize(communicator.members));
        job_.command = trace.command;
        job_.level = Level::log;
        job_.start_realtime_ns = trace.start_realtime_ns;
        job_.elapsed = trace.end;
        job_.fate = Fate::untold;
        job_.holds.io = job_.holds.file_counters = job_.holds.mpi_calls = false;
        job_.remarks = trace.notes;
        job_.errors = trace.errors;
        for (const TraceProcess& process : trace.processes)
            job_.processes.push_back({.rank = process.rank,
                                      .pid = process.pid,
                                      .host = process.host,
                                      .program = process.program,
                                      .fate = Fate::untold,
                                      .totals = {}});
    }

    Job build() {
        for (size_t location = 0; location < trace_.locations.size(); ++location)
            add_location(location);
        for (const ProcessRow& process : job_.processes) {
            merge(job_.totals, process.totals);
            merge(ranks_[process.rank].totals, process.totals);
        }
        for (auto& [number, rank] : ranks_)
            finish_rank(number, rank);
        finish_files_and_sites();
        if (job_.holds.io)
            job_.file_systems.push_back({.cost = cost_of(operations_in(job_.totals))});
        job_.regions = regions_.finish();
        if (options_.waits && !job_.mpi.empty())
            job_.waits = find_waits(trace_);
        add_remarks();
        return std::move(job_);
    }

private:
    struct Rank {
        recording::MpiData mpi;
        Totals totals;
        Interval span{UINT64_MAX, 0};
        std::optional<uint64_t> initialised;
        std::optional<uint64_t> finalised;
        uint64_t completed_bytes = 0; // of receives that an earlier call had posted
        bool has_messages = false;
    };

    struct Open {
        Activity start;
        uint64_t time_in_regions = 0;
    };

    struct Region {
        RegionRow row;
        uint64_t depth = 0;
    };

    struct Thread {
        ProcessRow& process;
        Rank& rank;
        Activity progress = {};
        std::vector<Open> open = {};
        std::unordered_map<uint32_t, Region> regions = {}; // by state
        std::optional<uint32_t> function = {};             // the outermost; calls inside it are not counted
        size_t function_depth = 0;
        bool called_mpi = false;
    };

    [[nodiscard]] int shown_rank(const Thread& thread) const {
        return options_.per_rank ? thread.process.rank : several_ranks;
    }

    // So is an MPI function that the mpi view has no row for.
    [[nodiscard]] bool is_region(uint32_t state) const {
        return trace_.states[state].family != StateFamily::io && !functions_[state];
    }

    void add_location(size_t location) {
        ProcessRow& process = job_.processes.at(trace_.locations[location].process);
        Thread thread{process, ranks_[process.rank]};
        for (const auto events = trace_.events_of(location); const TraceEvent* event = events->next();) {
            Interval& span = thread.rank.span;
            span = {std::min(span.start, event->time), std::max(span.end, event->time)};
            thread.progress.time = event->time;
            if (event->kind == Kind::enter)
                enter(thread, *event);
            else if (event->kind == Kind::leave)
                leave(thread, *event);
            else if (event->kind == Kind::moment)
                add_moment(thread, *event);
            else
                add_message(thread, *event);
        }
        thread.rank.mpi.threads += thread.called_mpi;
        for (auto& [state, region] : thread.regions) {
            region.row.rank = process.rank;
            region.row.type = trace_.states[state];
            has_other_functions_ |= region.row.type.family == StateFamily::mpi;
            regions_.add(region.row);
        }
    }

    void enter(Thread& thread, const TraceEvent& event) {
        thread.open.push_back({thread.progress});
        if (is_region(event.state)) {
            ++thread.regions[event.state].depth;
        } else if (functions_[event.state] && !thread.function) {
            thread.function = functions_[event.state];
            thread.function_depth = thread.open.size();
            thread.called_mpi = true;
            thread.rank.finalised =
                trace_.states[event.state].kind == MpiKind::finalize ? std::optional(event.time) : std::nullopt;
        }
    }

    void leave(Thread& thread, const TraceEvent& event) {
        Open open = thread.open.back();
        const uint64_t time = event.time - open.start.time;
        if (event.io && event.io->layer != IoLayer::mpiio)
            add_io(thread, *event.io);
        if (thread.function && thread.function_depth == thread.open.size())
            add_call(thread, event, *std::exchange(thread.function, std::nullopt), time);
        if (is_region(event.state)) {
            Region& region = thread.regions[event.state];
            ++region.row.calls;
            region.row.unfinished += event.unfinished;
            region.row.self_time += time - std::exchange(open.time_in_regions, time);
            if (--region.depth == 0)
                region.row.inside = region.row.inside + (thread.progress - open.start);
        } else if (options_.sites && event.site != no_index) {
            add_site(thread, event, open.start);
        }
        thread.open.pop_back();
        if (!thread.open.empty())
            thread.open.back().time_in_regions += open.time_in_regions;
    }

    // MPE marks the start and the end of MPI as those of the world's communicator.
    void add_moment(Thread& thread, const TraceEvent& event) {
        ++thread.regions[event.state].row.calls;
        const std::string& name = trace_.states[event.state].name;
        if (name == "MPE_Comm_init" && !thread.rank.initialised)
            thread.rank.initialised = event.time;
        if (name == "MPE_Comm_finalize" && !thread.function)
            thread.rank.finalised = event.time;
    }

    void add_io(Thread& thread, const IoDetail& io) {
        job_.holds.io = true;
        const uint64_t time = io.time.length();
        Totals& totals = thread.process.totals;
        totals.time_inside_mpi += thread.function && is_io(io.operation) ? time : 0;
        Cost cost{.opens = io.operation == IoOperation::open && !io.failed, .time = time};
        if (is_transfer(io.operation)) {
            const Direction direction = io.operation == IoOperation::read ? reading : writing;
            add_sums(totals.direct[direction], {.calls = 1, .bytes = io.bytes, .time = time, .errors = io.failed});
            thread.progress.io_bytes[direction] += io.bytes;
            cost.bytes[direction] = io.bytes;
            cost.calls[direction] = !io.failed;
            if (options_.heat)
                job_.heat.add(thread.process.rank, io.time, direction, io.bytes);
        } else {
            count(totals, io.operation, {io.failed ? -1 : 0, 0, io.time});
            cost.metadata_calls = is_metadata(io.operation);
        }
        ++thread.progress.io_calls;
        thread.progress.io_time += time;
        if (io.file != no_index)
            files_[{shown_rank(thread), io.file}] += cost;
    }

    void add_call(Thread& thread, const TraceEvent& event, uint32_t function, uint64_t time) {
        if (event.unfinished)
            return thread.rank.mpi.calls_under_way.push_back(function);
        const StateType& state = trace_.states[event.state];
        ByDirection<uint64_t> bytes = event.collective ? event.collective->bytes : event.other_bytes;
        if (event.io && is_transfer(event.io->operation))
            bytes[event.io->operation == IoOperation::read ? reading : writing] = event.io->bytes;
        const bool moves_nothing = bytes[reading] + bytes[writing] == 0;
        job_.holds.only_message_bytes |=
            state.kind == MpiKind::rma || (state.kind == MpiKind::io && !event.io) ||
            (state.kind == MpiKind::coll && moves_nothing && !state.name.ends_with("arrier"));
        add_sums(thread.rank.mpi.calls[function], {1, time, bytes});
        add_sums(thread.progress.mpi_bytes, bytes);
        ++thread.progress.mpi_calls;
        thread.progress.mpi_time += time;
        if (state.kind == MpiKind::init)
            thread.rank.initialised = event.time;
    }

    void add_message(Thread& thread, const TraceEvent& event) {
        const Message& message = event.message;
        const Direction direction = event.kind == Kind::send ? writing : reading;
        recording::MpiData& mpi = thread.rank.mpi;
        thread.rank.has_messages = true;
        thread.progress.mpi_bytes[direction] += message.bytes;
        const std::string_view name = thread.function ? mpi_functions()[*thread.function].name : "";
        if (direction == reading && (name.starts_with("MPI_Wait") || name.starts_with("MPI_Test")))
            thread.rank.completed_bytes += message.bytes;
        else if (thread.function)
            mpi.calls[*thread.function].bytes[direction] += message.bytes;
        else
            has_messages_outside_calls_ = true;
        if (direction == reading || message.communicator == no_index)
            return;
        ++mpi.message_sizes[size_bucket(message.bytes)];
        const Communicator& communicator = trace_.communicators[message.communicator];
        if (const uint32_t peer = communicator.members.at(message.peer_member); peer != no_index)
            add_sums(mpi.peers[trace_.processes[peer].rank], {1, message.bytes});
        else if (communicator.name == "MPI_COMM_WORLD")
            add_sums(mpi.peers[message.peer_member], {1, message.bytes});
        else
            has_unknown_peers_ = true;
    }

    void add_site(const Thread& thread, const TraceEvent& event, const Activity& start) {
        CallSiteRow& row = sites_[{shown_rank(thread), event.site, event.state, event.io ? event.io->file : no_index}];
        const Activity inside = thread.progress - start;
        const auto& bytes = trace_.states[event.state].family == StateFamily::io ? inside.io_bytes : inside.mpi_bytes;
        ++row.calls;
        row.failures += event.io && event.io->failed;
        row.bytes += bytes[reading] + bytes[writing];
        row.time += inside.time;
    }

    // Received bytes belong to the function that posted the receive, which a trace does not name.
    void credit_completed_receives(Rank& rank) {
        std::vector<uint32_t> posters;
        for (const char* name : {"MPI_Irecv", "MPI_Imrecv", "MPI_Startall", "MPI_Start", "MPI_Isendrecv"})
            if (const auto function = mpi_function_named(name); function && rank.mpi.calls.contains(*function))
                posters.push_back(*function);
        if (!posters.empty())
            rank.mpi.calls[posters.front()].bytes[reading] += rank.completed_bytes;
        has_doubtful_posters_ |= posters.size() != 1;
    }

    void finish_rank(int number, Rank& rank) {
        recording::MpiData& mpi = rank.mpi;
        if (mpi.threads == 0 && !rank.has_messages)
            return;
        if (rank.completed_bytes != 0)
            credit_completed_receives(rank);
        mpi.process.rank = number;
        mpi.process.size = world_size_;
        if (rank.initialised && rank.finalised) {
            mpi.process.flags = MpiProcess::initialised | MpiProcess::finalised;
            mpi.process.run = {*rank.initialised, *rank.finalised};
        }
        // Without its calls, there is no telling a rank's computing from its time in MPI.
        const bool has_calls = mpi.threads != 0;
        const uint64_t lifetime = has_calls ? rank.span.length() : 0;
        job_.mpi.push_back(make_mpi_rank(number, std::move(mpi), rank.totals, Timebase{}, lifetime));
        job_.mpi.back().lacks_calls = !has_calls;
        job_.holds.mpi_calls |= has_calls;
    }

    void finish_files_and_sites() {
        for (const auto& [key, cost] : files_)
            job_.files.push_back({.path = trace_.files[key.second], .rank = key.first, .cost = cost, .detail = {}});
        std::ranges::sort(job_.files, costs_more);
        for (auto& [key, row] : sites_) {
            const auto& [rank, site, state, file] = key;
            row.rank = rank;
            row.place = trace_.sites[site];
            row.stack = {row.place};
            row.family = trace_.states[state].family;
            row.activity = trace_.states[state].name;
            row.path = file == no_index ? "" : trace_.files[file];
            job_.sites.push_back(std::move(row));
        }
        std::stable_sort(job_.sites.begin(), job_.sites.end(), [](auto& a, auto& b) { return a.time > b.time; });
    }

    void add_remarks() {
        const auto remark = [&](bool applies, const char* text) {
            if (applies)
                job_.remarks.emplace_back(text);
        };
        remark(
            true,
            "these totals are those of a trace: calls that it did not log, process ids and exit statuses are unknown");
        remark(!job_.holds.io, "the trace holds no I/O calls, so the program's own I/O is unknown, not zero");
        remark(job_.holds.only_message_bytes, "the trace lacks the bytes of collective, one-sided or MPI file calls");
        remark(has_messages_outside_calls_,
               "some messages were logged outside any MPI call, and count for no function");
        remark(has_doubtful_posters_,
               "the trace does not say which call posted a receive that a wait or test completed; "
               "such bytes count for MPI_Irecv, or else for MPI_Start");
        remark(has_unknown_peers_,
               "some messages went to ranks that the trace does not know, and are in no pair's total");
        remark(has_other_functions_, "MPI functions that the mpi view does not cover are in the regions view");
    }

    const Trace& trace_;
    const LoadOptions& options_;
    std::vector<std::optional<uint32_t>> functions_; // by state
    int64_t world_size_ = 0;
    std::map<int, Rank> ranks_;
    std::map<std::pair<int, uint32_t>, Cost> files_;                             // by rank and file
    std::map<std::tuple<int, uint32_t, uint32_t, uint32_t>, CallSiteRow> sites_; // by rank, site, state and file
    RegionMerger regions_;
    Job job_;
    bool has_messages_outside_calls_ = false;
    bool has_doubtful_posters_ = false;
    bool has_unknown_peers_ = false;
    bool has_other_functions_ = false;
};

} // namespace

Job job_of(const Trace& trace, const LoadOptions& options) {
    return JobBuilder(trace, options).build();
}

} // namespace iogauge::analysis
