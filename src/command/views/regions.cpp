// The regions view: timer states, events and OpenMP constructs.
#include "command/output/text.hpp"
#include "command/views/view.hpp"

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
    if (row.type.is_moment)
        return row.type.name + " (event)";
    if (row.counts_job)
        return row.type.name + " (job)";
    return row.type.kind == MpiKind::other ? row.type.name : row.type.name + " (" + kind_of(row) + ")";
}

Table regions_table(const Job& job, const ViewOptions& options) {
    TableOf<RegionRow> table("regions", "A row for each timer state, event or OpenMP construct, the longest first");
    // An event has no duration, so these columns apply only to states. States nest, so the columns do not add up.
    const auto add_inside = [&](const char* name, Type type, const char* description,
                                const std::function<Cell(const RegionRow&)>& inside, bool is_measured) -> Column& {
        const auto get = [inside](const RegionRow& row) { return applicable_if(!row.type.is_moment, inside(row)); };
        Column& column = table.add(name, type, description, get, is_measured);
        column.adds_up = false;
        return column;
    };
    const auto add_total = [&](const char* name, Type type, const char* description,
                               const std::function<Cell(const RegionRow&)>& total, bool is_measured) -> Column& {
        const auto get = [total](const RegionRow& row) {
            return at_least(total(row), row.is_partial ? "some processes' calls are missing" : nullptr);
        };
        return add_inside(name, type, description, get, is_measured);
    };
    const auto count = [](uint64_t Activity::*field) {
        return [field](const RegionRow& row) { return row.inside.*field; };
    };
    const auto time = [](uint64_t Activity::*ns) {
        return [ns](const RegionRow& row) { return Seconds{row.inside.*ns}; };
    };
    const auto io_bytes = [](Direction direction) {
        return [direction](const RegionRow& row) { return row.inside.io_bytes[direction]; };
    };
    const auto mpi_bytes = [&job](Direction direction) {
        return [&job, direction](const RegionRow& row) {
            const bool may_lack_some = row.inside.mpi_calls != 0 && !job.holds.bytes_of(MpiKind::coll);
            return at_least(row.inside.mpi_bytes[direction], may_lack_some ? "some calls' bytes are unknown" : nullptr);
        };
    };
    const bool timed = job.is_timed();
    const analysis::Coverage& holds = job.holds;

    table.add("name", Type::text, "Its name", [](const RegionRow& row) { return row.type.name; });
    table
        .add("type", Type::text, "An event has only `calls`",
             [](const RegionRow& row) { return row.type.is_moment ? "event" : "state"; })
        .choices = {"state", "event"};
    table.add("kind", Type::text, "The kind of MPI call that it stands for, or `other`", kind_of);
    table.add("construct", Type::text, "The OpenMP construct, if it is one",
              [](const RegionRow& row) { return construct_names.at(static_cast<size_t>(row.type.construct)); });
    table.add("calls", Type::count, "How often it was entered", &RegionRow::calls);
    add_inside("seconds", Type::seconds, "Summed time, with the states inside. A state inside itself counts once.",
               time(&Activity::time), timed);
    add_inside(
        "self_seconds", Type::seconds, "Summed time, without the states inside",
        [](const RegionRow& row) { return Seconds{row.self_time}; }, timed)
        .adds_up = true;
    add_total("bytes_read", Type::bytes, "Bytes read from the kernel", io_bytes(reading), holds.io);
    add_total("bytes_written", Type::bytes, "Bytes written to the kernel", io_bytes(writing), holds.io);
    add_total("io_calls", Type::count, "Those transfers, and opens, closes, seeks, syncs and other metadata calls",
              count(&Activity::io_calls), holds.io);
    add_total("io_seconds", Type::seconds, "Summed time in those calls", time(&Activity::io_time), holds.io && timed);
    add_total("bytes_sent", Type::bytes, "Bytes sent by MPI calls", mpi_bytes(writing), true).bounds = Bounds::withheld;
    add_total("bytes_received", Type::bytes, "Bytes received by MPI calls", mpi_bytes(reading), true).bounds =
        Bounds::withheld;
    add_total("mpi_calls", Type::count, "MPI calls", count(&Activity::mpi_calls), holds.mpi_calls);
    add_total("mpi_seconds", Type::seconds, "Summed time in MPI calls", time(&Activity::mpi_time),
              holds.mpi_calls && timed);
    add_inside("unfinished", Type::count, "Entries that had no exit of their own", &RegionRow::unfinished, true)
        .hides_zero = true;
    if (options.per_rank)
        table.add("rank", Type::id, "The process", &RegionRow::rank);
    table
        .add("scope", Type::text, "Whose I/O and MPI calls it counts: the entering threads', or all on their nodes",
             [](const RegionRow& row) { return row.counts_job ? "job" : "thread"; })
        .choices = {"thread", "job"};
    table.add_label(label_of);
    return table.from_each([&job]() -> auto& { return job.regions; });
}

void write_regions_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (job.regions.empty()) {
        out << "No timer states or OpenMP constructs were recorded.\n";
        return;
    }
    const auto has_any = [&](uint64_t Activity::*count) {
        return std::ranges::any_of(job.regions, [&](const RegionRow& row) { return row.inside.*count != 0; });
    };
    const bool io = has_any(&Activity::io_calls);
    const bool mpi = has_any(&Activity::mpi_calls);
    const bool unfinished = std::ranges::any_of(job.regions, &RegionRow::unfinished);
    const Table table = options.for_text(regions_table(job, options), {{"seconds", "summed time"},
                                                                       {"self_seconds", "self"},
                                                                       {"calls"},
                                                                       {"io_seconds", "in I/O", io},
                                                                       {"bytes_read", "read", io},
                                                                       {"bytes_written", "written", io},
                                                                       {"mpi_seconds", "in MPI", mpi},
                                                                       {"bytes_sent", "sent", mpi},
                                                                       {"bytes_received", "received", mpi},
                                                                       {"unfinished", "unfinished", unfinished},
                                                                       {"rank", "rank", options.per_rank},
                                                                       {"label", "state"}});
    write_text(out, table, options.top);
    if (unfinished)
        out << "An unfinished state had no exit. It counts until its outer state, its thread or its process ended, "
               "or was last seen running.\n";
}

} // namespace

const View regions_view{
    .name = "regions", .table = regions_table, .write_text = write_regions_text, .has_page_layout = true};

} // namespace iogauge::report
