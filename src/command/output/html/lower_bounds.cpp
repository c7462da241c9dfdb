#include "command/output/html/lower_bounds.hpp"

#include "command/analysis/path_kinds.hpp"

namespace iogauge::report::html {
namespace {

using Test = std::function<bool(const Cell&)>;

// Marks the values of `columns` in each row whose cell in the column `key` passes the test.
Table marked(Table table, const std::vector<const char*>& columns, const char* key, const Test& test) {
    std::vector<size_t> indices(columns.size());
    std::ranges::transform(columns, indices.begin(), [&](const char* name) { return table.index_of(name); });
    table.for_each_row = [all = table.for_each_row, indices, key = table.index_of(key), test](const Sink<Row>& take) {
        all([&](const Row& row) {
            if (!test(row[key]))
                return take(row);
            Row cells = row;
            for (const size_t index : indices)
                cells[index] = at_least(cells[index], "the input does not hold all of it");
            take(cells);
        });
    };
    return table;
}

Table with_bytes_marked(Table table, const char* key, const Test& test) {
    return marked(std::move(table), {"bytes_read", "bytes_written"}, key, test);
}

// A Darshan log counts a file's mappings, but does not hold their size.
bool was_mapped(const analysis::Job& job, const analysis::FileRow& file) {
    if (job.holds.sync_time_and_mappings || file.detail.is_empty())
        return file.cost.mapped_bytes != 0;
    return file.detail.unpack().counters.dup_map_sync_rename.mmaps != 0;
}

} // namespace

LowerBounds::LowerBounds(const analysis::Job& job) {
    for (const analysis::FileRow& file : job.files) {
        lacks_time_ |= file.cost.lacks_time;
        // As in the text report, the mappings of libraries and locales do not count as the job's I/O.
        if (!was_mapped(job, file) || analysis::is_system_file(file.path))
            continue;
        mapped_paths_.insert(analysis::without_dots(file.path));
        mapped_mounts_.insert(file.mount ? job.mounts[*file.mount].point : "(unknown)");
    }
}

Table LowerBounds::of_totals(Table table) const {
    table = marked(std::move(table), {"read_seconds", "write_seconds", "metadata_seconds"}, "processes",
                   [this](const Cell&) { return lacks_time_; });
    return with_bytes_marked(std::move(table), "processes", [this](const Cell&) { return !mapped_paths_.empty(); });
}

Table LowerBounds::of_files(Table table) const {
    return with_bytes_marked(std::move(table), "path", [this](const Cell& path) {
        return !mapped_paths_.empty() && mapped_paths_.contains(analysis::without_dots(path.text()));
    });
}

Table LowerBounds::of_folders(Table table) const {
    return with_bytes_marked(std::move(table), "path", [this](const Cell& path) {
        const std::string start = path.text() == "/" ? "/" : path.text() + '/';
        const auto next = mapped_paths_.lower_bound(start);
        return mapped_paths_.contains(path.text()) || (next != mapped_paths_.end() && next->starts_with(start));
    });
}

Table LowerBounds::of_file_systems(Table table) const {
    return with_bytes_marked(std::move(table), "mount",
                             [this](const Cell& mount) { return mapped_mounts_.contains(mount.text()); });
}

// The input does not say which process mapped which file, or whose time is impossible.
Table LowerBounds::of_processes(Table table) const {
    table = marked(std::move(table), {"io_seconds"}, "rank", [this](const Cell&) { return lacks_time_; });
    return with_bytes_marked(std::move(table), "bytes_mapped", [this](const Cell& mapped) {
        return !mapped_paths_.empty() && (mapped.amount() != 0 || !mapped.is_known());
    });
}

Table LowerBounds::of_operations(Table table) const {
    return marked(std::move(table), {"seconds"}, "calls",
                  [this](const Cell& calls) { return lacks_time_ && calls.amount() != 0; });
}

} // namespace iogauge::report::html
