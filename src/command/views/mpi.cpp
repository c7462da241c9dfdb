#include "command/views/mpi.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::MpiFunctionRow;
using analysis::MpiRank;
using analysis::OverRanks;
using TextRows = std::vector<std::vector<std::string>>;

struct Message {
    int from;
    uint32_t to;
    MpiPeer sent;
};

std::vector<Message> messages_of(const Job& job) {
    std::vector<Message> messages;
    for (const MpiRank& rank : job.mpi)
        for (const auto& [receiver, sent] : rank.data.peers)
            messages.push_back({rank.rank, receiver, sent});
    return messages;
}

std::optional<uint64_t> io_time(const Job& job, const MpiRank& rank) {
    return job.knows_io ? std::optional(rank.split.io) : std::nullopt;
}

std::string time_text(const Job& job, uint64_t ns) {
    return job.is_timed() ? human_time(ns) : "-";
}

std::string range_text(const OverRanks& over, std::string (*shown)(uint64_t)) {
    if (over.least == over.most)
        return shown(over.most);
    return fmt::format("{} / {} / {}", shown(over.least), shown(std::llround(over.mean)), shown(over.most));
}

void write_function_sums(std::ostream& out, const Job& job, std::span<const MpiFunctionRow> functions) {
    const auto bytes = [&](const MpiFunctionRow& row, Direction direction) {
        return !job.lacks_bytes_of(row.function->kind) ? human_bytes(row.bytes[direction].sum) : "unknown";
    };
    TextRows rows{{"summed time", "calls", "sent", "received", "function"}};
    for (const MpiFunctionRow& row : functions)
        rows.push_back({time_text(job, row.time.sum), human_count(row.calls.sum), bytes(row, writing),
                        bytes(row, reading), row.function->name});
    write_aligned(out, rows);
}

void write_function_ranges(std::ostream& out, const Job& job, std::span<const MpiFunctionRow> functions) {
    const auto bytes = [&](const MpiFunctionRow& row, Direction direction) {
        return !job.lacks_bytes_of(row.function->kind) ? range_text(row.bytes[direction], human_bytes) : "unknown";
    };
    out << "\nFor one rank: minimum / mean / maximum over ranks. Times are summed over the rank's threads.\n";
    TextRows rows{{"time", "calls", "sent", "received", "function"}};
    for (const MpiFunctionRow& row : functions)
        rows.push_back({job.is_timed() ? range_text(row.time, human_time) : "-", range_text(row.calls, human_count),
                        bytes(row, writing), bytes(row, reading), row.function->name});
    write_aligned(out, rows);
}

void write_shortened(std::ostream& out, TextRows rows, size_t top) {
    const size_t left_out = top != 0 && rows.size() > top + 1 ? rows.size() - top - 1 : 0;
    rows.resize(rows.size() - left_out);
    write_aligned(out, rows);
    if (left_out != 0)
        out << "  (" << human_count(left_out) << " more; --top 0 shows all)\n";
}

void write_time_splits(std::ostream& out, const Job& job, size_t top) {
    out << "\nEach rank's elapsed time. MPI and I/O are summed over its threads, and compute is the rest.\n";
    TextRows rows{{"rank", "elapsed", "compute", "MPI", "I/O", ""}};
    const auto shown = [](std::optional<uint64_t> ns) { return ns ? human_time(*ns) : "unknown"; };
    for (const MpiRank& rank : job.mpi)
        rows.push_back({std::to_string(rank.rank), shown(rank.split.elapsed), shown(rank.compute_time()),
                        shown(rank.mpi_time()), shown(io_time(job, rank)), ""});
    write_shortened(out, std::move(rows), top);
}

void write_efficiencies(std::ostream& out, const Job& job) {
    if (const auto pop = analysis::efficiencies_of(job))
        out << fmt::format("POP efficiencies: parallel {:.2f} = load balance {:.2f} x communication {:.2f}\n",
                           pop->parallel, pop->load_balance, pop->communication);
    else
        out << "POP efficiencies: unknown; they need each rank timed, in one thread, from MPI_Init to MPI_Finalize\n";
}

void write_messages(std::ostream& out, const Job& job, size_t top) {
    std::vector<Message> messages = messages_of(job);
    if (messages.empty())
        return;
    out << "\nPoint-to-point message sizes\n";
    TextRows rows{{"messages", "size"}};
    const SizeHistogram sizes = analysis::message_sizes_of(job.mpi);
    for (size_t bucket = 0; bucket < sizes.size(); ++bucket)
        if (sizes[bucket] != 0)
            rows.push_back({human_count(sizes[bucket]), bucket < size_bucket_edges.size()
                                                            ? "up to " + human_bytes(size_bucket_edges[bucket])
                                                            : "over " + human_bytes(size_bucket_edges.back())});
    write_aligned(out, rows);

    out << "\nWho sent how much to whom\n";
    std::stable_sort(messages.begin(), messages.end(),
                     [](const Message& a, const Message& b) { return a.sent.bytes > b.sent.bytes; });
    rows = {{"from", "to", "messages", "bytes", ""}};
    for (const Message& message : messages)
        rows.push_back({std::to_string(message.from), std::to_string(message.to), human_count(message.sent.messages),
                        human_count(message.sent.bytes), ""});
    write_shortened(out, std::move(rows), top);
}

void write_lack_of_calls(std::ostream& out, const Job& job) {
    out << fmt::format("The input holds messages of {} rank{}, but no MPI calls, so the time in MPI is unknown.\n",
                       human_count(job.mpi.size()), job.mpi.size() == 1 ? "" : "s");
}

std::vector<Cell> function_cells(const Job& job, const MpiFunctionRow& row, bool with_ranges) {
    const auto bytes = [&](auto value) {
        return !job.lacks_bytes_of(row.function->kind) ? Cell{value} : Cell{Unknown{}};
    };
    const auto time = [&](uint64_t ns) { return job.is_timed() ? Cell{Seconds{ns}} : Cell{Unknown{}}; };
    std::vector<Cell> cells{std::string(row.function->name), row.calls.sum, bytes(row.bytes[writing].sum),
                            bytes(row.bytes[reading].sum), time(row.time.sum)};
    if (!with_ranges)
        return cells;
    cells.insert(cells.end(), {row.calls.least, row.calls.mean, row.calls.most});
    for (const OverRanks& over : {row.bytes[writing], row.bytes[reading]})
        cells.insert(cells.end(), {bytes(over.least), bytes(over.mean), bytes(over.most)});
    cells.insert(cells.end(), {time(row.time.least), time(std::llround(row.time.mean)), time(row.time.most)});
    return cells;
}

} // namespace

void write_mpi_overview(std::ostream& out, const Job& job) {
    if (!job.knows_mpi_calls)
        return write_lack_of_calls(out, job);
    constexpr size_t costliest = 5;
    const auto functions = analysis::functions_over_ranks(job.mpi);
    write_function_sums(out, job, std::span(functions).first(std::min(costliest, functions.size())));
    write_efficiencies(out, job);
}

void write_mpi_text(std::ostream& out, const Job& job, bool per_rank, size_t top) {
    if (job.mpi.empty() && !job.knows_mpi_calls) {
        out << "The input holds no MPI calls. For any MPI-IO counters, use --format darshan-text.\n";
        return;
    }
    if (job.mpi.empty()) {
        out << "No MPI call was recorded"
            << (job.source == recording::Source::replacement ? "; those of a statically linked MPI cannot be seen.\n"
                                                             : ": trapping sees only system calls.\n");
        return;
    }
    if (!job.knows_mpi_calls) {
        write_lack_of_calls(out, job);
        return write_messages(out, job, top);
    }
    if (per_rank) {
        for (const MpiRank& rank : job.mpi) {
            out << (&rank == job.mpi.data() ? "" : "\n") << "Rank " << rank.rank << ", summed over its threads\n";
            write_function_sums(out, job, analysis::functions_over_ranks({&rank, 1}));
        }
    } else {
        const auto functions = analysis::functions_over_ranks(job.mpi);
        out << "MPI calls, summed over " << human_count(job.mpi.size())
            << (job.mpi.size() == 1 ? " rank and its threads\n" : " ranks and their threads\n");
        write_function_sums(out, job, functions);
        write_function_ranges(out, job, functions);
    }
    if (job.is_timed())
        write_time_splits(out, job, top);
    out << '\n';
    write_efficiencies(out, job);
    write_messages(out, job, top);
}

void write_mpi_table(std::ostream& out, const Job& job, bool per_rank, Format format) {
    std::vector<std::string> columns{"function", "calls", "bytes_sent", "bytes_received", "seconds"};
    for (size_t measure = 1; measure < 5 && !per_rank; ++measure)
        for (const char* statistic : {"_min", "_mean", "_max"})
            columns.push_back(columns[measure] + statistic);
    if (per_rank)
        columns.emplace_back("rank");
    TableWriter table(out, format, columns);
    if (per_rank) {
        for (const MpiRank& rank : job.mpi) {
            for (const MpiFunctionRow& row : analysis::functions_over_ranks({&rank, 1})) {
                std::vector<Cell> cells = function_cells(job, row, false);
                cells.emplace_back(int64_t{rank.rank});
                table.row(cells);
            }
        }
    } else {
        for (const MpiFunctionRow& row : analysis::functions_over_ranks(job.mpi))
            table.row(function_cells(job, row, true));
    }
    table.finish();
}

void write_mpi_members(std::ostream& out, const Job& job, bool per_rank) {
    const auto member = [&](const char* name, std::vector<std::string> columns) {
        out << ",\n\"" << name << "\":";
        return TableWriter(out, Format::json, std::move(columns));
    };
    out << ",\n\"functions\":";
    write_mpi_table(out, job, per_rank, Format::json);

    TableWriter ranks = member("ranks", {"rank", "elapsed_seconds", "compute_seconds", "mpi_seconds", "io_seconds"});
    const auto time = [&](std::optional<uint64_t> ns) {
        return ns && job.is_timed() ? Cell{Seconds{*ns}} : Cell{Unknown{}};
    };
    for (const MpiRank& rank : job.mpi)
        ranks.row({int64_t{rank.rank}, time(rank.split.elapsed), time(rank.compute_time()), time(rank.mpi_time()),
                   time(io_time(job, rank))});
    ranks.finish();

    TableWriter pop = member("efficiencies", {"parallel", "load_balance", "communication"});
    if (const auto known = analysis::efficiencies_of(job))
        pop.row({known->parallel, known->load_balance, known->communication});
    pop.finish();

    TableWriter sizes = member("message_sizes", {"up_to_bytes", "messages"});
    const SizeHistogram histogram = analysis::message_sizes_of(job.mpi);
    for (size_t bucket = 0; bucket < histogram.size(); ++bucket)
        sizes.row(
            {bucket < size_bucket_edges.size() ? Cell{size_bucket_edges[bucket]} : Cell{Unknown{}}, histogram[bucket]});
    sizes.finish();

    TableWriter messages = member("messages", {"from", "to", "messages", "bytes"});
    for (const Message& message : messages_of(job))
        messages.row({int64_t{message.from}, int64_t{message.to}, message.sent.messages, message.sent.bytes});
    messages.finish();
}

} // namespace iogauge::report
