#include "command/analysis/folders.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/path_kinds.hpp"

#include <unordered_map>

namespace iogauge::analysis {
namespace {

class FolderBuilder {
public:
    void add(const FileRow& row, const std::string& place, const Cost& cost, bool is_listed) {
        const std::string path = without_dots(place);
        const bool is_folder = row.kind == FileKind::directory || folder_of(path).empty();
        const size_t index = index_of(is_folder ? path : folder_of(path));
        Folder& folder = folders_.all[index];
        folder.cost += cost;
        folder.has_unnamed_files = folder.takes_unnamed_files |= recording::is_stand_in(path);
        if (is_folder || !is_listed)
            return;
        folder.own_files.push_back(&row);
        count_file(record_id(row.final_path.empty() ? path : row.final_path), index);
    }

    Folders finish() {
        std::vector<Folder>& all = folders_.all;
        for (auto folder = all.rbegin(); folder != all.rend(); ++folder) {
            if (!folder->parent)
                continue;
            Folder& parent = all[*folder->parent];
            parent.cost += folder->cost;
            parent.files += folder->files;
            parent.has_unnamed_files |= folder->has_unnamed_files;
        }
        const auto is_costlier = [&](size_t one, size_t other) {
            return std::pair(weight_of(all[one].cost), std::string_view(all[other].path)) >
                   std::pair(weight_of(all[other].cost), std::string_view(all[one].path));
        };
        const bool has_files_of_no_folder = indices_.contains(recording::other_files);
        for (Folder& folder : all) {
            std::ranges::sort(folder.children, is_costlier);
            folder.may_lack_files = folder.parent
                                        ? all[*folder.parent].may_lack_files || all[*folder.parent].takes_unnamed_files
                                        : has_files_of_no_folder && folder.path == "/";
        }
        std::ranges::sort(folders_.roots, [&](size_t one, size_t other) {
            return all[one].path != "/" && all[other].path != "/" ? is_costlier(one, other) : all[other].path != "/";
        });
        return std::move(folders_);
    }

private:
    // A file can have a row for each rank, for each way to spell its name, and for each name that it had. It counts
    // once in each folder that it was in.
    void count_file(uint64_t id, size_t index) {
        std::vector<Folder>& all = folders_.all;
        const auto [first, is_new] = first_folders_.try_emplace(id, index);
        if (!is_new && (first->second == index || !further_folders_.emplace(id, index).second))
            return;
        ++all[index].files;
        std::optional<size_t> one = index;
        std::optional<size_t> other = first->second;
        while (one && other && one != other)
            if (std::optional<size_t>& later = *one > *other ? one : other; later)
                later = all[*later].parent;
        // The sum from below makes up for this, even if it wraps around here.
        if (!is_new && one && other)
            --all[*one].files;
    }

    // A folder gets its index after those above it.
    size_t index_of(std::string_view path) {
        std::vector<std::string_view> missing;
        std::optional<size_t> parent;
        for (; !parent && (missing.empty() || !path.empty()); path = folder_of(path)) {
            if (const auto known = indices_.find(std::string(path)); known != indices_.end())
                parent = known->second;
            else
                missing.push_back(path);
        }
        for (; !missing.empty(); missing.pop_back()) {
            const size_t index = folders_.all.size();
            folders_.all.push_back({.path = std::string(missing.back()),
                                    .depth = parent ? folders_.all[*parent].depth + 1 : 0,
                                    .parent = parent});
            (parent ? folders_.all[*parent].children : folders_.roots).push_back(index);
            parent = indices_[std::string(missing.back())] = index;
        }
        return parent.value_or(0);
    }

    Folders folders_;
    std::unordered_map<std::string, size_t> indices_;
    std::unordered_map<uint64_t, size_t> first_folders_; // by file
    std::set<std::pair<uint64_t, size_t>> further_folders_;
};

} // namespace

std::vector<size_t> Folders::in_tree_order() const {
    std::vector<size_t> order;
    for (std::vector<size_t> pending(roots.rbegin(), roots.rend()); !pending.empty();) {
        const Folder& folder = all[order.emplace_back(pending.back())];
        pending.pop_back();
        pending.insert(pending.end(), folder.children.rbegin(), folder.children.rend());
    }
    return order;
}

Folders folders_of(const Job& job, const std::function<std::optional<std::string>(const FileRow&)>& place_of) {
    FolderBuilder builder;
    FileRow without_folder{.path = recording::other_files, .cost = {}, .detail = {}};
    Cost with_folder;
    for (const std::deque<FileRow>* rows : {&job.files, &job.unlisted_names}) {
        for (const FileRow& row : *rows) {
            if (row.is_among_other_files)
                with_folder += row.cost;
            if (row.path == recording::other_files)
                without_folder.cost += row.cost;
            else if (const auto place = place_of(row))
                builder.add(row, *place, row.cost, rows == &job.files);
        }
    }
    const Cost rest = without_folder.cost - with_folder;
    if (const auto place = place_of(without_folder); place && weight_of(rest) != weight_of({}))
        builder.add(without_folder, *place, rest, false);
    return builder.finish();
}

} // namespace iogauge::analysis
