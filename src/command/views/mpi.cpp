// The MPI view.
#include "command/views/mpi.hpp"

#include "command/output/text.hpp"
#include "command/views/overviews.hpp"

#include <cmath>
#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::Efficiencies;
using analysis::Job;
using analysis::MpiRank;
using analysis::OverRanks;
using analysis::Phases;

struct Function : analysis::MpiFunctionRow {
    int rank = 0;
};

// One of the four things that are counted for each function.
struct Measure {
    const char* name;
    Type type;
    const char* description;
    OverRanks (*of)(const Function&);
};

constexpr Measure measures[] = {
    {"calls", Type::count, "Calls", [](const Function& row) { return row.calls; }},
    {"bytes_sent", Type::bytes, "Bytes sent or written", [](const Function& row) { return row.bytes[writing]; }},
    {"bytes_received", Type::bytes, "Bytes received or read", [](const Function& row) { return row.bytes[reading]; }},
    {"seconds", Type::seconds, "Time, summed over threads", [](const Function& row) { return row.time; }}};

// Adds a column for one member of OverRanks.
template <class Number>
void add_statistic(TableOf<Function>& table, const Job& job, const Measure& measure, const std::string& suffix,
                   const std::string& meaning, Number OverRanks::*statistic) {
    const auto get = [&job, &measure, statistic](const Function& row) {
        const Number number = measure.of(row).*statistic;
        if (measure.type == Type::seconds)
            return seconds(std::llroundl(number));
        return known_if(measure.type != Type::bytes || job.holds.bytes_of(row.function->kind), number);
    };
    const Type type = std::is_integral_v<Number> || measure.type == Type::seconds ? measure.type : Type::real;
    Column& column = table.add(measure.name + suffix, type, measure.description + meaning, get,
                               measure.type != Type::seconds || job.is_timed());
    column.may_be_unknown = measure.type != Type::count;
    column.adds_up = suffix.empty();
}

Table functions_of(const Job& job, std::span<const MpiRank> ranks, bool per_rank,
                   Phases phases = Phases::chosen_by_pcontrol) {
    TableOf<Function> table("functions", "A row for each MPI function, summed over ranks, the costliest first");
    table.add("function", Type::text, "Its name", [](const Function& row) { return std::string(row.function->name); });
    for (const Measure& measure : measures)
        add_statistic(table, job, measure, "", "", &OverRanks::sum);
    if (per_rank) {
        table.add("rank", Type::id, "The rank in `MPI_COMM_WORLD`", &Function::rank);
    } else {
        for (const Measure& measure : measures) {
            add_statistic(table, job, measure, "_min", ": the least on one rank", &OverRanks::least);
            add_statistic(table, job, measure, "_mean", ": the mean over ranks", &OverRanks::mean);
            add_statistic(table, job, measure, "_max", ": the most on one rank", &OverRanks::most);
        }
    }
    return table.from([ranks, per_rank, phases](const Sink<Function>& take) {
        const size_t step = per_rank ? 1 : ranks.size();
        for (size_t first = 0; first < ranks.size(); first += step)
            for (const analysis::MpiFunctionRow& row :
                 analysis::functions_over_ranks(ranks.subspan(first, step), phases))
                take({row, ranks[first].rank});
    });
}

Table functions_table(const Job& job, const ViewOptions& options) {
    return functions_of(job, job.mpi, options.per_rank);
}

Table ranks_table(const Job& job) {
    TableOf<MpiRank> table("ranks", "A row for each MPI rank, with where its time went");
    const auto add_time = [&](const char* name, const char* description, auto ns_of) {
        table.add(
            name, Type::seconds, description,
            [ns_of](const MpiRank& rank) { return seconds(std::invoke(ns_of, rank)); }, job.is_timed());
    };
    table.add("rank", Type::id, "The rank in `MPI_COMM_WORLD`", &MpiRank::rank);
    add_time("elapsed_seconds", "The process's life", [](const MpiRank& rank) { return rank.split.elapsed; });
    add_time("compute_seconds", "What MPI and I/O leave of it", &MpiRank::compute_time);
    add_time("mpi_seconds", "Summed time in MPI calls, but for those on files", &MpiRank::mpi_time);
    add_time("io_seconds", "Summed time in MPI's file calls and the program's own I/O",
             [&job](const MpiRank& rank) { return job.holds.io ? std::optional(rank.split.io) : std::nullopt; });
    return table.from_each([&job]() -> auto& { return job.mpi; });
}

Table efficiencies_table(const Job& job) {
    TableOf<Efficiencies> table("efficiencies", "One row with POP's efficiencies, or none if they are unknown");
    table.add("parallel", Type::real, "The product of the other two", &Efficiencies::parallel);
    table.add("load_balance", Type::real, "The mean time outside MPI over the longest", &Efficiencies::load_balance);
    table.add("communication", Type::real, "The longest time outside MPI over the run time",
              &Efficiencies::communication);
    return table.from([&job](const Sink<Efficiencies>& take) {
        if (const auto known = analysis::efficiencies_of(job))
            take(*known);
    });
}

struct SizeBucket {
    std::optional<uint64_t> up_to;
    uint64_t messages;
};

Table sizes_table(const Job& job, bool with_empty_buckets) {
    TableOf<SizeBucket> table("message_sizes", "A histogram of the sizes of point-to-point sends");
    table.add("up_to_bytes", Type::bytes, "The largest size; the last row has no upper end",
              [](const SizeBucket& bucket) { return Cell(bucket.up_to); });
    table.add("messages", Type::count, "Messages", &SizeBucket::messages);
    table.add_label([](const SizeBucket& bucket) {
        return bucket.up_to ? "up to " + human_bytes(*bucket.up_to) : "over " + human_bytes(size_bucket_edges.back());
    });
    return table.from([&job, with_empty_buckets](const Sink<SizeBucket>& take) {
        const SizeHistogram sizes = analysis::message_sizes_of(job.mpi);
        for (size_t index = 0; index < sizes.size(); ++index)
            if (with_empty_buckets || sizes[index] != 0)
                take({index < size_bucket_edges.size() ? std::optional(size_bucket_edges[index]) : std::nullopt,
                      sizes[index]});
    });
}

struct Traffic {
    int from;
    int64_t to;
    uint64_t messages;
    uint64_t bytes;
};

Table messages_table(const Job& job, bool largest_first) {
    TableOf<Traffic> table("messages", "A row for each pair of ranks with point-to-point sends");
    table.add("from", Type::id, "The sender's rank in `MPI_COMM_WORLD`", &Traffic::from);
    table.add("to", Type::id, "The receiver's rank", &Traffic::to);
    table.add("messages", Type::count, "Messages", &Traffic::messages);
    table.add("bytes", Type::bytes, "Their bytes", &Traffic::bytes);
    return table.from_each([&job, largest_first] {
        std::vector<Traffic> pairs;
        for (const MpiRank& rank : job.mpi)
            for (const auto& [receiver, sent] : rank.data.peers)
                pairs.push_back({rank.rank, receiver, sent.messages, sent.bytes});
        if (largest_first)
            std::ranges::stable_sort(pairs, std::greater(), &Traffic::bytes);
        return pairs;
    });
}

std::vector<Table> mpi_tables(const Job& job, const ViewOptions& options) {
    return {functions_table(job, options), ranks_table(job), efficiencies_table(job), sizes_table(job, true),
            messages_table(job, false)};
}

Table function_sums(const Job& job, std::span<const MpiRank> ranks, const ViewOptions& options = {}) {
    return options.for_text(
        functions_of(job, ranks, false),
        {{"seconds", "summed time"}, {"calls"}, {"bytes_sent", "sent"}, {"bytes_received", "received"}, {"function"}});
}

void write_function_ranges(std::ostream& out, const Job& job) {
    const Table functions = functions_table(job, {});
    TableOf<Row> ranges("ranges", "");
    for (const Measure& measure : measures) {
        const size_t least = functions.index_of(std::string(measure.name) + "_min");
        ranges.add(measure.name, Type::text, "", [&column = functions.columns[least], least](const Row& row) {
            const Cell& mean = row[least + 1];
            const Cell& most = row[least + 2];
            if (row[least].amount() == most.amount())
                return human_text(column, most);
            const Cell whole_mean = column.type == Type::seconds ? mean : uint64_t(std::llroundl(*mean.number()));
            return fmt::format("{} / {} / {}", human_text(column, row[least]), human_text(column, whole_mean),
                               human_text(column, most));
        });
    }
    ranges.add("function", Type::text, "", [](const Row& row) { return row.front(); });
    out << "\nFor one rank: minimum / mean / maximum over ranks. Times are summed over the rank's threads.\n";
    write_text(
        out,
        pick(ranges.from(functions.for_each_row),
             {{"seconds", "time"}, {"calls"}, {"bytes_sent", "sent"}, {"bytes_received", "received"}, {"function"}}));
}

void write_time_splits(std::ostream& out, const Job& job, size_t top) {
    out << "\nEach rank's elapsed time. MPI and I/O are summed over its threads, and compute is the rest.\n";
    const std::vector<Pick> columns{{"rank"},
                                    {"elapsed_seconds", "elapsed"},
                                    {"compute_seconds", "compute"},
                                    {"mpi_seconds", "MPI"},
                                    {"io_seconds", "I/O"}};
    write_text(out, pick(ranks_table(job), columns), top);
}

void write_efficiencies(std::ostream& out, const Job& job) {
    if (const auto pop = analysis::efficiencies_of(job))
        out << fmt::format("POP efficiencies: parallel {:.2f} = load balance {:.2f} x communication {:.2f}\n",
                           pop->parallel, pop->load_balance, pop->communication);
    else
        out << "POP efficiencies: unknown; they need each rank timed, in one thread, from MPI_Init to MPI_Finalize\n";
}

void write_messages(std::ostream& out, const Job& job, size_t top) {
    if (std::ranges::all_of(job.mpi, [](const MpiRank& rank) { return rank.data.peers.empty(); }))
        return;
    out << "\nPoint-to-point message sizes\n";
    write_text(out, pick(sizes_table(job, false), {{"messages"}, {"label", "size"}}));
    out << "\nWho sent how much to whom\n";
    Table messages = messages_table(job, true);
    // As a count, the bytes are shown with every digit.
    messages.columns.back().type = Type::count;
    write_text(out, messages, top);
}

void write_left_out(std::ostream& out, const Job& job) {
    if (const uint64_t calls = analysis::calls_left_out(job.mpi); calls != 0)
        out << "MPI_Pcontrol left out " << counted(calls, "call")
            << ". The ranks' times and the efficiencies are of the whole run.\n";
}

void write_lack_of_calls(std::ostream& out, const Job& job) {
    out << "The input holds messages of " << counted(job.mpi.size(), "rank")
        << ", but no MPI calls, so the time in MPI is unknown.\n";
}

void write_mpi_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (job.mpi.empty() && !job.holds.mpi_calls) {
        out << "The input holds no MPI calls. For any MPI-IO counters, use --format darshan-text.\n";
        return;
    }
    if (job.mpi.empty()) {
        out << "No MPI call was recorded"
            << (job.source == recording::Source::replacement ? "; those of a statically linked MPI cannot be seen.\n"
                                                             : ": trapping sees only system calls.\n");
        return;
    }
    if (!job.holds.mpi_calls) {
        write_lack_of_calls(out, job);
        return write_messages(out, job, options.top);
    }
    write_left_out(out, job);
    if (options.per_rank) {
        for (const MpiRank& rank : job.mpi) {
            out << (&rank == job.mpi.data() ? "" : "\n") << "Rank " << rank.rank << ", summed over its threads\n";
            write_text(out, function_sums(job, {&rank, 1}, options));
        }
    } else {
        out << "MPI calls, summed over " << human_count(job.mpi.size())
            << (job.mpi.size() == 1 ? " rank and its threads\n" : " ranks and their threads\n");
        write_text(out, function_sums(job, job.mpi, options));
        write_function_ranges(out, job);
    }
    if (job.is_timed())
        write_time_splits(out, job, options.top);
    out << '\n';
    write_efficiencies(out, job);
    write_messages(out, job, options.top);
}

} // namespace

Table mpi_functions_of_whole_run(const Job& job) {
    return functions_of(job, job.mpi, false, Phases::whole_run);
}

void write_mpi_overview(std::ostream& out, const Job& job) {
    if (!job.holds.mpi_calls)
        return write_lack_of_calls(out, job);
    constexpr size_t costliest = 5;
    first_rows(function_sums(job, job.mpi), costliest).write(out);
    write_left_out(out, job);
    write_efficiencies(out, job);
}

const View mpi_view{.name = "mpi",
                    .table = functions_table,
                    .tables = mpi_tables,
                    .write_text = write_mpi_text,
                    .has_page_layout = true};

} // namespace iogauge::report
