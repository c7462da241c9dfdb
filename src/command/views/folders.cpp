// The folders view.
#include "command/analysis/folders.hpp"
#include "command/analysis/file_merger.hpp"
#include "command/output/text.hpp"
#include "command/views/cost_columns.hpp"

namespace iogauge::report {
namespace {

using analysis::Folder;
using analysis::Folders;
using analysis::Job;

struct FolderItem {
    const Folder& folder;
    std::string label = {};
    bool is_for_text = false;

    [[nodiscard]] const analysis::Cost& cost() const { return folder.cost; }
    [[nodiscard]] const char* gap() const {
        return folder.may_lack_files ? "some of its files may count for a folder above it"
               : is_for_text         ? gap_from_mapping(folder.cost)
                                     : nullptr;
    }
};

Folders selected_folders(const Job& job, const ViewOptions& options) {
    return folders_of(job, [&](const analysis::FileRow& row) {
        return options.selects(row) ? std::optional(row.path) : std::nullopt;
    });
}

TableOf<FolderItem> folder_columns(const Job& job) {
    TableOf<FolderItem> table("folders", "A row for each folder, with all that the filters select below it. Each comes "
                                         "before those inside it, of which the costliest is first");
    CostColumns costs(table, job);
    table.add("path", Type::text, "Its name, with `..` resolved. A name such as `(pipes)` has a row beside `/`.",
              [](const FolderItem& item) { return item.folder.path; });
    table.add("files", Type::count, "The files that were used", [](const FolderItem& item) {
        return at_least(item.folder.files, item.folder.has_unnamed_files ? "some files have no name" : nullptr);
    });
    costs.add_transfers("Successful");
    costs.add_opens();
    costs.add_seconds();
    costs.add_metadata_calls();
    costs.add_bytes_mapped();
    table.add("depth", Type::id, "How many folders are above it. The rows of depth 0 add up to all files.",
              [](const FolderItem& item) { return static_cast<int64_t>(item.folder.depth); });
    add_mapping_columns(table, job, &FolderItem::cost);
    table.add_label(&FolderItem::label);
    return table;
}

Table folders_table(const Job& job, const ViewOptions& options) {
    Table table = folder_columns(job).from([&job, options](const Sink<FolderItem>& take) {
        const Folders folders = selected_folders(job, options);
        for (const size_t index : folders.in_tree_order())
            take({folders.all[index], folders.all[index].path});
    });
    // A folder's values are also in the rows above it.
    for (Column& column : table.columns)
        column.adds_up = false;
    return table;
}

// A folder that holds nothing but one other folder shares that one's line.
std::vector<FolderItem> lines_of(const Folders& folders) {
    std::vector<FolderItem> lines;
    std::vector<std::pair<size_t, size_t>> inner(folders.all.size()); // the indent and the name's start, inside each
    for (const size_t index : folders.in_tree_order()) {
        const Folder& folder = folders.all[index];
        const auto [indent, name_start] = inner[index] = folder.parent ? inner[*folder.parent] : inner[index];
        if (folder.children.size() == 1 && weight_of(folders.all[folder.children[0]].cost) == weight_of(folder.cost))
            continue;
        const bool needs_slash = folder.path.starts_with('/') && folder.path != "/";
        const std::string name = folder.path + (needs_slash ? "/" : "");
        lines.push_back({folder, std::string(indent, ' ') + name.substr(name_start), true});
        inner[index] = {indent + 2, name.size()};
    }
    return lines;
}

// No folder costs less than one inside it, so the costliest lines form a tree again.
std::vector<FolderItem> costliest(const std::vector<FolderItem>& lines, size_t top) {
    std::vector<const FolderItem*> kept;
    kept.reserve(lines.size());
    for (const FolderItem& line : lines)
        kept.push_back(&line);
    std::ranges::stable_sort(kept, std::greater(), [](const FolderItem* line) { return weight_of(line->cost()); });
    kept.resize(top == 0 ? kept.size() : std::min(kept.size(), top));
    std::ranges::sort(kept);
    std::vector<FolderItem> chosen;
    chosen.reserve(kept.size());
    for (const FolderItem* line : kept)
        chosen.push_back(*line);
    return chosen;
}

void write_folders_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (!job.holds.io) {
        out << "The input holds no I/O calls.\n";
        return;
    }
    std::vector<Pick> picks = cost_picks(job);
    picks.insert(picks.end(), {{"metadata_calls", "metadata"}, {"files"}, {"label", "folder"}});
    if (!options.sort.empty())
        return write_text(out, options.for_text(folders_table(job, options), picks), options.top);
    const Folders folders = selected_folders(job, options);
    const std::vector<FolderItem> lines = lines_of(folders);
    const std::vector<FolderItem> shown = costliest(lines, options.top);
    write_text(out, pick(folder_columns(job).from_each([&]() -> auto& { return shown; }), picks));
    write_left_out(out, lines.size() - shown.size());
}

} // namespace

const View folders_view{
    .name = "folders", .table = folders_table, .write_text = write_folders_text, .has_page_layout = true};

} // namespace iogauge::report
