#include "command/output/darshan_text.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/file_merger.hpp"
#include "command/views/file_counters.hpp"
#include "command/views/notes.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::FileRow;
using analysis::Job;

std::string mount_columns(const Job& job, const FileRow& row) {
    const recording::Mount* best = row.mount ? &job.mounts[*row.mount] : nullptr;
    return best ? for_terminal(best->point) + '\t' + for_terminal(best->type) : "UNKNOWN\tUNKNOWN";
}

std::string value_text(const FileRow& row, const Event& counter, const Cell& cell) {
    const bool may_be_unseen = row.cost.maybe_io_uring && analysis::is_hidden_by_io_uring(counter);
    const auto* number = std::get_if<int64_t>(&cell.value);
    if (!cell.is_known() || (may_be_unseen && number && *number == 0))
        return "-1";
    const auto* variance = std::get_if<double>(&cell.value);
    return variance ? fmt::format("{:.6f}", *variance) : plain_text(cell);
}

void write_module(std::ostream& out, const Job& job, const ViewOptions& options, Family family) {
    const char* module = family == Family::posix ? "POSIX" : family == Family::stdio ? "STDIO" : "MPI-IO";
    bool has_heading = false;
    for (const FileRow& row : job.files) {
        const FileCounterCells values(row, job.is_timed());
        if (!values.has_record(layer_of(family)) || !options.selects(row))
            continue;
        if (!std::exchange(has_heading, true))
            out << "\n# " << module << " module data\n"
                << "#<module>\t<rank>\t<record id>\t<counter>\t<value>\t<file name>\t<mount pt>\t<fs type>\n";
        const std::string before = fmt::format("{}\t{}\t{}\t", module, row.rank, values.record_id());
        const std::string after = fmt::format("\t{}\t{}\n", for_terminal(row.path), mount_columns(job, row));
        for (const Event& counter : events_of(family))
            out << before << counter.name << '\t' << value_text(row, counter, values[counter]) << after;
    }
}

} // namespace

void write_darshan_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    out << "# exe: " << for_terminal(command_line(job)) << "\n# start_time: " << job.start_realtime_ns / ns_per_second
        << "\n# nprocs: " << analysis::rank_count(job) << '\n';
    if (job.user_id)
        out << "# uid: " << *job.user_id << '\n';
    if (!job.scheduler.id.empty())
        out << "# jobid: " << for_terminal(job.scheduler.id) << '\n';
    for (const auto& [name, value] : job.labels)
        out << "# " << for_terminal(name) << ": " << for_terminal(value) << '\n';
    if (job.elapsed)
        out << "# run time: " << plain_text(Seconds{*job.elapsed}) << '\n';
    out << "# A value of -1 was not measured. Rank -1 stands for several processes, merged.\n"
        << "# Times are summed over threads and processes.\n";
    for (const std::string& note : notes_on(job))
        out << "# note: " << for_terminal(note) << '\n';
    for (const Family family : darshan_modules)
        write_module(out, job, options, family);
}

} // namespace iogauge::report
