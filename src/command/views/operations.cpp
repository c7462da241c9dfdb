// The operations view.
#include "command/output/text.hpp"
#include "command/views/filesystems.hpp"
#include "command/views/gaps.hpp"

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::Operations;

struct Calls {
    IoOperation operation;
    analysis::OperationSums sums;
    analysis::Latencies latencies = {};
    std::optional<uint64_t> pipe_time = {};
    std::string mount = {};
};

// The operations that every input tells apart have rows even without calls, and so do the commonest others.
bool is_always_listed(const Job& job, IoOperation operation) {
    if (!job.holds.operations)
        return operation <= IoOperation::sync && (job.holds.failures_and_closes || operation != IoOperation::close);
    return operation <= IoOperation::lock && operation != IoOperation::wait && operation != IoOperation::other;
}

Operations selected_operations(const Job& job, const ViewOptions& options) {
    Operations sum;
    for (const std::deque<analysis::FileRow>* rows : {&job.files, &job.unlisted_names}) {
        for (const analysis::FileRow& row : *rows) {
            // The stand-ins of folders hold these again.
            if (row.path == recording::other_files || !options.selects(row))
                continue;
            for (const auto& [operation, sums] : row.calls)
                add_sums(sum[operation], sums);
        }
    }
    return sum;
}

std::vector<Calls> calls_of_job(const Job& job, const ViewOptions& options) {
    const Operations sums =
        options.is_filtered() ? selected_operations(job, options) : analysis::operations_in(job.totals);
    std::vector<Calls> rows;
    for (const IoOperation operation : io_operations) {
        if (sums[operation].calls + sums[operation].time == 0 && !is_always_listed(job, operation))
            continue;
        Calls& row = rows.emplace_back(Calls{operation, sums[operation]});
        if (options.is_filtered() || !job.holds.operations)
            continue;
        row.pipe_time = 0;
        for (const analysis::FileSystem& system : job.file_systems) {
            row.latencies.add(system.latencies[operation]);
            *row.pipe_time += system.is_waited_on ? system.operations[operation].time : 0;
        }
    }
    return rows;
}

std::vector<Calls> calls_by_file_system(const Job& job) {
    std::vector<Calls> rows;
    for (const size_t index : used_file_systems(job)) {
        const analysis::FileSystem& system = job.file_systems[index];
        for (const IoOperation operation : io_operations) {
            const analysis::OperationSums& sums = system.operations[operation];
            // A device with several mounts has its latencies in one of them.
            const bool are_its_own =
                system.latencies[operation].calls() <= sums.calls || operation == IoOperation::seek;
            if (sums.calls != 0)
                rows.push_back({operation, sums, are_its_own ? system.latencies[operation] : analysis::Latencies(),
                                system.is_waited_on ? sums.time : 0, name_of(job, system)});
        }
    }
    return rows;
}

std::vector<Calls> calls_of(const Job& job, const ViewOptions& options) {
    const bool needs_places = options.per_file_system || options.is_filtered();
    if (!job.has_counts() || (needs_places && !job.holds.operations))
        return {};
    std::vector<Calls> rows = options.per_file_system ? calls_by_file_system(job) : calls_of_job(job, options);
    if (!options.per_file_system)
        std::ranges::stable_sort(rows, std::greater(),
                                 [](const Calls& row) { return std::pair(row.sums.time, row.sums.calls); });
    return rows;
}

Table operations_table(const Job& job, const ViewOptions& options) {
    const char* gap = options.is_filtered() ? gap_in_files(job, options) : gap_in_io(job);
    const bool has_latencies = job.is_timed() && job.holds.operations;
    TableOf<Calls> table("operations", "A row for each kind of call, the costliest first");
    table.add("operation", Type::text, "Its [name](../guides/operations.md#the-operations)",
              [](const Calls& row) { return std::string(io_operation_names[static_cast<size_t>(row.operation)]); });
    table.add("calls", Type::count, "Calls, failed ones included",
              [gap](const Calls& row) { return at_least(row.sums.calls, gap); });
    table.add(
        "failures", Type::count, "Calls that failed", [](const Calls& row) { return row.sums.failures; },
        job.holds.failures_and_closes);
    const auto time = [&job](const Calls& row) {
        const bool has_own_time =
            job.holds.failures_and_closes || is_transfer(row.operation) || row.operation == IoOperation::other;
        return has_own_time ? Seconds{row.sums.time} : not_measured();
    };
    table.add("seconds", Type::seconds, "Summed time", time, job.is_timed());
    const auto add_latency = [&](const char* name, const char* description, double share) {
        const auto get = [share](const Calls& row) {
            const Cell latency = known_if(row.latencies.calls() != 0, Seconds{row.latencies.quantile(share)});
            return applicable_if(row.sums.calls != 0, share < 1 ? estimated(latency) : latency);
        };
        table.add(name, Type::seconds, description, get, has_latencies && !options.is_filtered()).adds_up = false;
    };
    add_latency("p50_seconds", "The time that half of the calls stayed within, to about an eighth", 0.5);
    add_latency("p99_seconds", "The same for 99 calls in 100", 0.99);
    add_latency("max_seconds", "The longest call's time", 1);
    table.add("bytes", Type::bytes, "Bytes moved", [gap](const Calls& row) {
        return applicable_if(is_transfer(row.operation), at_least(row.sums.bytes, gap));
    });
    table
        .add(
            "pipe_seconds", Type::seconds, "The part of `seconds` on pipes, sockets and terminals",
            [](const Calls& row) { return seconds(row.pipe_time); }, has_latencies && !options.is_filtered())
        .hides_zero = true;
    if (options.per_file_system)
        table.add("mount", Type::text, "The file system, as in [`filesystems`](#filesystems)", &Calls::mount);
    return table.from_each([&job, options] { return calls_of(job, options); });
}

void write_operations_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (calls_of(job, options).empty()) {
        out << (job.has_counts() ? "The input does not hold its operations by file or file system.\n"
                                 : "The input holds no I/O calls.\n");
        return;
    }
    const bool has_latencies = job.is_timed() && job.holds.operations && !options.is_filtered();
    Table table = operations_table(job, options);
    table.for_each_row = [all = table.for_each_row, calls = table.index_of("calls"),
                          time = table.index_of("seconds")](const Sink<Row>& take) {
        all([&](const Row& row) {
            if (row[calls].amount() + row[time].amount() != 0)
                take(row);
        });
    };
    write_text(out,
               options.for_text(table, {{"seconds", "summed time"},
                                        {"pipe_seconds", "on pipes", has_latencies && !options.per_file_system},
                                        {"calls"},
                                        {"failures", "failed"},
                                        {"p50_seconds", "median", has_latencies},
                                        {"p99_seconds", "99%", has_latencies},
                                        {"max_seconds", "longest", has_latencies},
                                        {"operation"},
                                        {"mount", "mount", options.per_file_system}}),
               options.per_file_system ? options.top : 0);
    if (!job.holds.operations)
        out << (job.holds.failures_and_closes
                    ? "In this input, other metadata includes unlink, rename, mkdir and the like.\n"
                    : "In this input, other metadata has the time of all metadata calls.\n");
}

} // namespace

const View operations_view{
    .name = "operations", .table = operations_table, .write_text = write_operations_text, .has_page_layout = true};

} // namespace iogauge::report
