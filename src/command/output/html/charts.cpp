// Writes the charts' data. Neighbouring ranks share a row when there are many, so that the data's size does not grow
// with the job.
#include "command/output/html/data.hpp"
#include "command/views/filesystems.hpp"
#include "command/views/summary.hpp"

#include <numeric>

namespace iogauge::report::html {
namespace {

using analysis::Job;
using analysis::MpiRank;

class RankRows {
public:
    explicit RankRows(int64_t ranks) : ranks_(ranks) {
        // The width is a power of two, so that rows tend to begin where nodes do.
        while (ranks > width_ * most_chart_rows)
            width_ *= 2;
    }

    static RankRows all_in_one(int64_t ranks) {
        RankRows rows(ranks);
        rows.width_ = ranks;
        return rows;
    }

    [[nodiscard]] int64_t ranks() const { return ranks_; }
    [[nodiscard]] int64_t row_of(int64_t rank) const { return rank / width_; }

    void write(std::ostream& out, std::string_view name) const {
        write_record(out, name, {{"ranks", ranks_}, {"width", width_}});
    }

private:
    int64_t ranks_;
    int64_t width_ = 1;
};

RankRows rows_for_processes(const Job& job) {
    int64_t last = job.heat.ranks.empty() ? -1 : job.heat.ranks.rbegin()->first;
    for (const analysis::ProcessRow& process : job.processes)
        last = std::max<int64_t>(last, process.rank);
    for (const MpiRank& rank : job.mpi)
        last = std::max<int64_t>(last, rank.rank);
    return RankRows(std::max<int64_t>(last + 1, analysis::rank_count(job)));
}

struct TimeSpent {
    std::array<uint64_t, 4> operations{};
    uint64_t mpi_io = 0;   // what MPI's file calls took beyond the operations beneath them
    uint64_t on_pipes = 0; // the part of the operations that was on pipes, sockets and terminals
    uint64_t mpi = 0;
    uint64_t rest = 0;
    uint64_t ranks = 0;
    uint64_t ranks_without_mpi = 0;
    uint64_t ranks_without_rest = 0;

    [[nodiscard]] uint64_t io() const { return std::accumulate(operations.begin(), operations.end(), mpi_io); }
};

struct RankTime {
    TimeSpent spent;
    std::string_view program;
    std::optional<uint64_t> life = {};
};

std::map<int, RankTime> times_by_rank(const Job& job) {
    std::map<int, RankTime> ranks;
    for (const analysis::ProcessRow& process : job.processes) {
        RankTime& rank = ranks[process.rank];
        rank.program = rank.program.empty() ? process.program : rank.program;
        rank.life = std::max(rank.life, process.elapsed ? process.elapsed : job.elapsed);
        rank.spent.on_pipes += process.pipe_time;
        size_t index = 0;
        for (const Operation& operation : operations_of(process.totals))
            rank.spent.operations[index++] += operation.time;
    }
    const auto set_rest = [](TimeSpent& spent, std::optional<uint64_t> rest) {
        spent.rest = rest.value_or(0);
        spent.ranks = 1;
        spent.ranks_without_rest = rest ? 0 : 1;
    };
    for (auto& [number, rank] : ranks)
        set_rest(rank.spent, rank.life ? std::optional(analysis::excess(*rank.life, rank.spent.io())) : std::nullopt);
    for (const MpiRank& rank : job.mpi) {
        TimeSpent& spent = ranks[rank.rank].spent;
        spent.mpi_io = analysis::excess(rank.split.io, spent.io());
        spent.mpi = rank.split.mpi;
        spent.ranks_without_mpi = rank.lacks_calls;
        set_rest(spent, rank.compute_time());
    }
    ranks.erase(ranks.begin(), ranks.lower_bound(0));
    return ranks;
}

RankTime time_of_all(const Job& job, uint64_t ranks) {
    TimeSpent spent{.ranks = ranks, .ranks_without_rest = job.elapsed ? 0 : ranks};
    size_t index = 0;
    for (const Operation& operation : operations_of(job.totals))
        spent.operations[index++] = operation.time;
    spent.rest = analysis::excess(job.elapsed.value_or(0) * ranks, spent.io());
    return {spent, ""};
}

void write_times(std::ostream& out, const Job& job, RankRows rows) {
    const bool only_in_sum =
        job.unlisted_processes != 0 || std::any_of(job.processes.begin(), job.processes.end(),
                                                   [](const auto& process) { return process.lacks_shared_files; });
    std::map<int, RankTime> ranks;
    if (only_in_sum)
        rows = RankRows::all_in_one(rows.ranks());
    if (job.is_timed() && rows.ranks() != 0)
        ranks = only_in_sum ? std::map<int, RankTime>{{0, time_of_all(job, rows.ranks())}} : times_by_rank(job);
    rows.write(out, "time_rows");
    std::map<int64_t, RankTime> folded;
    for (const auto& [number, rank] : ranks) {
        RankTime& row = folded[rows.row_of(number)];
        add_sums(row.spent, rank.spent);
        row.program = rank.program;
    }
    DataTable times(out, "times",
                    {"row", "ranks", "program", "reads", "writes", "metadata", "syncs", "mpi_io", "mpi", "rest"});
    for (const auto& [row, sum] : folded) {
        const TimeSpent& spent = sum.spent;
        constexpr size_t longest_name = 100;
        const std::string_view program = sum.program.substr(sum.program.rfind('/') + 1, longest_name);
        const auto [reads, writes, metadata, syncs] = spent.operations;
        times.row({row, static_cast<int64_t>(spent.ranks), std::string(spent.ranks == 1 ? program : ""),
                   known_if(job.holds.io, reads), known_if(job.holds.io, writes), known_if(job.holds.io, metadata),
                   known_if(job.holds.io && job.holds.time_of(job.totals.syncs), syncs),
                   known_if(job.holds.mpi_calls, spent.mpi_io),
                   known_if(job.holds.mpi_calls && spent.ranks_without_mpi == 0, spent.mpi),
                   known_if(spent.ranks_without_rest == 0, spent.rest)});
    }
    times.finish();

    // The slowest rank is given separately, since a row's mean would hide it.
    DataTable longest(out, "longest", {"name", "rank", "time"});
    const auto add_longest = [&](const char* name, auto time_of) {
        const auto most = std::max_element(ranks.begin(), ranks.end(), [&](const auto& a, const auto& b) {
            return time_of(a.second.spent) < time_of(b.second.spent);
        });
        if (most != ranks.end())
            longest.row({name, only_in_sum ? Cell{} : Cell{int64_t{most->first}},
                         time_of(most->second.spent) / most->second.spent.ranks});
    };
    if (job.holds.io)
        add_longest("io", [](const TimeSpent& spent) { return analysis::excess(spent.io(), spent.on_pipes); });
    if (!job.mpi.empty() && job.holds.mpi_calls)
        add_longest("mpi", [](const TimeSpent& spent) { return spent.mpi; });
    longest.finish();
}

// The timeline and the heat maps share their columns. Returns how many of the job's heat map make one of them.
uint64_t write_timeline(std::ostream& out, const Job& job) {
    const bool has_mounts = job.holds.operations;
    const Table timeline = pick(
        timeline_view.table(job, {.per_file_system = has_mounts}),
        {{"start"}, {"end"}, {"bytes_read"}, {"bytes_written"}, {"metadata_calls"}, {"mount", "mount", has_mounts}});
    std::vector<Row> slices;
    uint64_t joined = 1;
    timeline.for_each_row([&](const Row& slice) {
        slices.push_back(slice);
        while (slice[0].amount() + joined * job.heat.column_ns < slice[1].amount())
            joined *= 2;
    });
    const uint64_t width = joined * job.heat.column_ns;
    write_record(out, "heat_columns", {{"time", width}});

    // The costliest file systems get a colour each, and all others share the last.
    std::vector<std::string> names;
    if (has_mounts)
        for (const size_t index : used_file_systems(job))
            if (names.size() < most_chart_file_systems)
                names.push_back(name_of(job, job.file_systems[index]));
    DataTable series(out, "timeline_series", {"name"});
    for (const std::string& name : names)
        series.row({name});
    series.row({std::string(has_mounts ? "all others" : "")});
    series.finish();

    std::map<std::pair<int64_t, int64_t>, std::array<uint64_t, 3>> cells;
    for (const Row& slice : slices) {
        const int64_t place = has_mounts ? std::ranges::find(names, slice[5].text()) - names.begin() : 0;
        add_sums(cells[{slice[0].amount() / width, place}], {slice[2].amount(), slice[3].amount(), slice[4].amount()});
    }
    DataTable table(out, "timeline", {"column", "series", "read", "written", "metadata"});
    for (const auto& [place, sums] : cells)
        table.row({place.first, place.second, sums[0], sums[1], known_if(has_mounts, sums[2])});
    table.finish();
    return joined;
}

void write_heat(std::ostream& out, const Job& job, const RankRows& rows, uint64_t joined) {
    std::map<std::pair<int64_t, int64_t>, ByDirection<uint64_t>> cells;
    for (const auto& [rank, row] : job.heat.ranks)
        for (const analysis::HeatMap::Cell& cell : row)
            if (rank >= 0)
                add_sums(cells[{rows.row_of(rank), cell.column / joined}], cell.bytes);

    DataTable table(out, "heat", {"row", "column", "read", "written"});
    for (const auto& [place, bytes] : cells)
        table.row({place.first, place.second, bytes[reading], bytes[writing]});
    table.finish();
}

void write_sizes(std::ostream& out, const Job& job) {
    ByDirection<SizeHistogram> posix{};
    ByDirection<SizeHistogram> mpi_io{};
    for (const analysis::FileRow& row : job.files) {
        if (row.nameless || row.detail.is_empty())
            continue;
        const FileCounters counters = row.detail.unpack().counters;
        for (const Direction direction : directions) {
            add_sums(posix[direction], counters.transfers[direction].sizes);
            add_sums(mpi_io[direction], counters.mpi.transfers[direction].sizes);
        }
    }
    const SizeHistogram messages = analysis::message_sizes_of(job.mpi);

    DataTable table(out, "sizes", {"up_to", "reads", "writes", "mpi_reads", "mpi_writes", "messages"});
    for (size_t bucket = 0; bucket < messages.size(); ++bucket)
        table.row({bucket < size_bucket_edges.size() ? Cell{size_bucket_edges[bucket]} : Cell{}, posix[reading][bucket],
                   posix[writing][bucket], mpi_io[reading][bucket], mpi_io[writing][bucket], messages[bucket]});
    table.finish();
}

void write_matrix(std::ostream& out, const Job& job) {
    int64_t last = -1;
    for (const MpiRank& rank : job.mpi) {
        const auto& peers = rank.data.peers;
        last = std::max({last, int64_t{rank.rank}, peers.empty() ? 0 : int64_t{peers.rbegin()->first}});
    }
    const RankRows rows(last + 1);
    std::map<std::pair<int64_t, int64_t>, MpiPeer> cells;
    for (const MpiRank& rank : job.mpi)
        for (const auto& [receiver, sent] : rank.data.peers)
            if (rank.rank >= 0)
                add_sums(cells[{rows.row_of(rank.rank), rows.row_of(receiver)}], sent);

    rows.write(out, "matrix_rows");
    DataTable table(out, "matrix", {"row", "column", "messages", "bytes"});
    for (const auto& [place, sent] : cells)
        table.row({place.first, place.second, sent.messages, sent.bytes});
    table.finish();
}

} // namespace

void write_chart_data(std::ostream& out, const Job& job) {
    const RankRows rows = rows_for_processes(job);
    rows.write(out, "rank_rows");
    write_times(out, job, rows);
    write_heat(out, job, rows, write_timeline(out, job));
    write_sizes(out, job);
    write_matrix(out, job);
}

} // namespace iogauge::report::html
