#include "command/views/regions.hpp"

#include "command/analysis/escape.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::RegionRow;

constexpr std::array kind_names{"other", "pt2pt", "coll", "rma", "init", "finalize", "io"};
constexpr std::array construct_names{"", "parallel", "barrier", "critical", "loop", "loop_chunk", "section", "single"};

const char* kind_of(const RegionRow& row) {
    return kind_names.at(static_cast<size_t>(row.type.kind));
}

std::string label_of(const RegionRow& row) {
    const std::string name = for_terminal(row.type.name);
    if (row.type.is_moment)
        return name + " (event)";
    return row.type.kind == MpiKind::other ? name : fmt::format("{} ({})", name, kind_of(row));
}

// A state that holds MPI calls may hold one whose bytes are unknown.
bool lacks_some_mpi_bytes(const Job& job) {
    return job.knows_only_message_bytes || !job.knows_mpi_bytes;
}

// What the text has columns for.
struct Present {
    bool io = false;
    bool mpi = false;
    bool unfinished = false;

    explicit Present(const Job& job) {
        for (const RegionRow& row : job.regions) {
            io |= row.io_calls != 0;
            mpi |= row.mpi_calls != 0;
            unfinished |= row.unfinished != 0;
        }
    }
};

} // namespace

void write_regions_text(std::ostream& out, const Job& job, const FilesOptions& options) {
    if (job.regions.empty()) {
        out << "No timer states or OpenMP constructs were recorded.\n";
        return;
    }
    const Present present(job);
    const bool lacks_bytes = lacks_some_mpi_bytes(job);
    using Cells = std::vector<std::string>;
    std::vector<Cells> lines;
    const auto add_line = [&](Cells cells, const Cells& io, const Cells& mpi, std::string unfinished, std::string rank,
                              std::string name) {
        if (present.io)
            cells.insert(cells.end(), io.begin(), io.end());
        if (present.mpi)
            cells.insert(cells.end(), mpi.begin(), mpi.end());
        if (present.unfinished)
            cells.push_back(std::move(unfinished));
        if (options.per_rank)
            cells.push_back(std::move(rank));
        cells.push_back(std::move(name));
        lines.push_back(std::move(cells));
    };
    add_line({"summed time", "self", "calls"}, {"in I/O", "read", "written"}, {"in MPI", "sent", "received"},
             "unfinished", "rank", "state");

    const size_t shown = options.top == 0 ? job.regions.size() : std::min(options.top, job.regions.size());
    for (const RegionRow& row : std::span(job.regions).first(shown)) {
        const auto time = [&](uint64_t ns) { return row.type.is_moment ? "" : job.is_timed() ? human_time(ns) : "-"; };
        const auto bytes = [&](uint64_t count) { return row.type.is_moment ? "" : human_bytes(count); };
        const std::string at_least = lacks_bytes && row.mpi_calls != 0 ? ">=" : "";
        add_line(
            {time(row.time), time(row.self_time), human_count(row.calls)},
            {time(row.io_time), bytes(row.io_bytes[reading]), bytes(row.io_bytes[writing])},
            {time(row.mpi_time), at_least + bytes(row.mpi_bytes[writing]), at_least + bytes(row.mpi_bytes[reading])},
            row.unfinished == 0 ? "" : human_count(row.unfinished), std::to_string(row.rank), label_of(row));
    }
    write_aligned(out, lines);
    if (shown < job.regions.size())
        out << fmt::format("  ({} more; --top 0 shows all)\n", human_count(job.regions.size() - shown));
    if (present.unfinished)
        out << "An unfinished state had no exit. It counts until its outer state, its thread or its process ended, "
               "or was last seen running.\n";
}

void write_regions_table(std::ostream& out, const Job& job, const FilesOptions& options, Format format) {
    std::vector<std::string> columns{"name",           "type",      "kind",         "construct",
                                     "calls",          "seconds",   "self_seconds", "bytes_read",
                                     "bytes_written",  "io_calls",  "io_seconds",   "bytes_sent",
                                     "bytes_received", "mpi_calls", "mpi_seconds",  "unfinished"};
    if (options.per_rank)
        columns.emplace_back("rank");
    TableWriter table(out, format, columns);
    const bool lacks_bytes = lacks_some_mpi_bytes(job);
    for (const RegionRow& row : job.regions) {
        const bool is_state = !row.type.is_moment;
        const auto time = [&](uint64_t ns) { return is_state && job.is_timed() ? Cell{Seconds{ns}} : Cell{Unknown{}}; };
        const auto count = [&](uint64_t value) { return is_state ? Cell{value} : Cell{Unknown{}}; };
        const auto io = [&](Cell cell) { return job.knows_io ? std::move(cell) : Cell{Unknown{}}; };
        const auto mpi = [&](Cell cell) { return job.knows_mpi_calls ? std::move(cell) : Cell{Unknown{}}; };
        const auto mpi_bytes = [&](Direction direction) {
            return lacks_bytes && row.mpi_calls != 0 ? Cell{Unknown{}} : count(row.mpi_bytes[direction]);
        };
        std::vector<Cell> cells{row.type.name,
                                std::string(is_state ? "state" : "event"),
                                std::string(kind_of(row)),
                                std::string(construct_names.at(static_cast<size_t>(row.type.construct))),
                                row.calls,
                                time(row.time),
                                time(row.self_time),
                                io(count(row.io_bytes[reading])),
                                io(count(row.io_bytes[writing])),
                                io(count(row.io_calls)),
                                io(time(row.io_time)),
                                mpi_bytes(writing),
                                mpi_bytes(reading),
                                mpi(count(row.mpi_calls)),
                                mpi(time(row.mpi_time)),
                                count(row.unfinished)};
        if (options.per_rank)
            cells.emplace_back(int64_t{row.rank});
        table.row(cells);
    }
    table.finish();
}

} // namespace iogauge::report
