// The filesystems view.
#include "command/views/filesystems.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/output/text.hpp"
#include "command/views/cost_columns.hpp"

namespace iogauge::report {
namespace {

using analysis::FileSystem;
using analysis::Job;

struct System {
    const FileSystem& sums;
    bool is_for_text;

    [[nodiscard]] const analysis::Cost& cost() const { return sums.cost; }
    [[nodiscard]] const char* gap() const { return is_for_text ? gap_from_mapping(sums.cost) : nullptr; }
};

Table table_of(const Job& job, bool is_for_text) {
    TableOf<System> table("filesystems", "A row for each mount that was used, the costliest first. The rows add up to "
                                         "the job's totals");
    CostColumns costs(table, job);
    table.add("mount", Type::text,
              "Its mount point. `(pipes)`, `(sockets)` and `(other descriptors)` come last, and so does `(unknown)`, "
              "for calls on no file or on one whose mount is not known.",
              [&job](const System& system) { return name_of(job, system.sums); });
    table.add("type", Type::text, "Its type, such as `ext4` or `lustre`", [&job](const System& system) {
        return system.sums.mount ? job.mounts[*system.sums.mount].type : applicable_if(false, {});
    });
    costs.add_transfers("All");
    costs.add_metadata_calls();
    costs.add_seconds();
    add_bandwidth_columns(table, job, [](const System& system) {
        return system.sums.is_waited_on ? analysis::Bandwidth{} : system.sums.bandwidth;
    });
    add_mapping_columns(table, job, &System::cost);
    return table.from([&job, is_for_text](const Sink<System>& take) {
        for (const size_t index : used_file_systems(job))
            if (weight_of(job.file_systems[index].cost) != analysis::weight_of({}))
                take({job.file_systems[index], is_for_text});
    });
}

Table file_systems_table(const Job& job, const ViewOptions&) {
    return table_of(job, false);
}

void write_file_systems_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (!job.holds.io) {
        out << "The input holds no I/O calls.\n";
        return;
    }
    write_text(out,
               options.for_text(table_of(job, true), {{"seconds", "summed time"},
                                                      {"bytes_read", "read"},
                                                      {"read_bytes_per_second", "at"},
                                                      {"bytes_written", "written"},
                                                      {"write_bytes_per_second", "at"},
                                                      {"reads"},
                                                      {"writes"},
                                                      {"metadata_calls", "metadata"},
                                                      {"type"},
                                                      {"mount"}}),
               options.top);
}

} // namespace

std::string name_of(const Job& job, const FileSystem& system) {
    if (system.mount)
        return job.mounts[*system.mount].point;
    switch (system.kind) {
    case FileKind::pipe:
        return "(pipes)";
    case FileKind::socket:
        return "(sockets)";
    case FileKind::other:
        return "(other descriptors)";
    default:
        return "(unknown)";
    }
}

std::vector<size_t> used_file_systems(const Job& job) {
    std::vector<size_t> used;
    for (size_t index = 0; index < job.file_systems.size(); ++index)
        if (const FileSystem& system = job.file_systems[index];
            weight_of(system.cost) != analysis::weight_of({}) || system.operations[IoOperation::wait].calls != 0)
            used.push_back(index);
    std::ranges::stable_sort(used, std::greater(), [&](size_t index) {
        return std::pair(job.file_systems[index].mount.has_value(), weight_of(job.file_systems[index].cost));
    });
    return used;
}

const View filesystems_view{
    .name = "filesystems", .table = file_systems_table, .write_text = write_file_systems_text, .has_page_layout = true};

} // namespace iogauge::report
