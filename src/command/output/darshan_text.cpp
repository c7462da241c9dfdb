#include "command/output/darshan_text.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/file_merger.hpp"
#include "command/analysis/mount_table.hpp"
#include "command/views/file_counters.hpp"
#include "command/views/notes.hpp"
#include "command/views/stripes.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::FileRow;
using analysis::Job;

void write_heading(std::ostream& out, const char* module) {
    out << "\n# " << module << " module data\n"
        << "#<module>\t<rank>\t<record id>\t<counter>\t<value>\t<file name>\t<mount pt>\t<fs type>\n";
}

std::string line_end(std::string_view path, const recording::Mount* mount) {
    return fmt::format("\t{}\t{}\t{}\n", for_terminal(path), mount ? for_terminal(mount->point) : "UNKNOWN",
                       mount ? for_terminal(mount->type) : "UNKNOWN");
}

const recording::Mount* mount_of(const Job& job, const FileRow& row) {
    return row.mount ? &job.mounts[*row.mount] : nullptr;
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
            write_heading(out, module);
        const std::string before = fmt::format("{}\t{}\t{}\t", module, row.rank, values.record_id());
        const std::string after = line_end(row.path, mount_of(job, row));
        for (const Event& counter : events_of(family))
            out << before << counter.name << '\t' << value_text(row, counter, values[counter]) << after;
    }
}

void write_layout(std::ostream& out, const analysis::Layout& layout, const std::string& before,
                  const std::string& after) {
    using analysis::Component;
    const std::vector<const Component*> components = components_in_use(layout);
    int64_t stripes = 0;
    for (const Component* component : components)
        stripes += component->stripe_count;
    out << before << "NUM_COMPONENTS\t" << components.size() << after << before << "NUM_STRIPES\t" << stripes << after;
    for (size_t index = 0; index < components.size(); ++index) {
        const Component& component = *components[index];
        const auto write = [&](std::string_view name, const auto& value) {
            out << before << "COMP" << index + 1 << '_' << name << '\t' << value << after;
        };
        const auto or_else = [](const std::string& text, const char* other) { return text.empty() ? other : text; };
        write("STRIPE_SIZE", component.stripe_size);
        write("STRIPE_COUNT", component.stripe_count);
        write("STRIPE_PATTERN", or_else(analysis::pattern_name(component.pattern), "N/A"));
        write("FLAGS",
              component.flags == Component::unknown ? "N/A" : or_else(analysis::flag_names(component.flags), "0"));
        write("EXT_START", component.start);
        write("EXT_END", component.end);
        write("MIRROR_ID", component.mirror);
        write("POOL_NAME", or_else(for_terminal(component.pool), "N/A"));
        for (size_t stripe = 0; stripe < component.targets.size(); ++stripe)
            write(fmt::format("OST_ID_{}", stripe), component.targets[stripe]);
    }
}

void write_lustre(std::ostream& out, const Job& job, const ViewOptions& options) {
    bool has_heading = false;
    for_each_layout(job, options, [&](const std::string& path, const FileRow* row, const analysis::Layout& layout) {
        if (!has_darshan_record(layout))
            return;
        if (!std::exchange(has_heading, true))
            write_heading(out, "LUSTRE");
        const uint64_t id = layout.record_id != 0 ? layout.record_id : record_id(path);
        write_layout(out, layout, fmt::format("LUSTRE\t{}\t{}\tLUSTRE_", layout.rank, id),
                     line_end(path, row ? mount_of(job, *row) : analysis::mount_by_path(job.mounts, path)));
    });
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
    write_lustre(out, job, options);
}

} // namespace iogauge::report
