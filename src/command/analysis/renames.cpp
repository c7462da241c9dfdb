#include "command/analysis/renames.hpp"

#include "command/analysis/path_kinds.hpp"

#include <unordered_map>

namespace iogauge::analysis {
namespace {

class RenameIndex {
public:
    explicit RenameIndex(const std::vector<Renaming>& renames) {
        for (const Renaming& rename : renames)
            by_source_[rename.from].emplace(rename.moment, &rename);
    }

    // The first after `moment` that moved the file or a folder above it.
    [[nodiscard]] const Renaming* next(std::string_view path, uint64_t moment) const {
        const Renaming* first = nullptr;
        for (; !path.empty(); path = folder_of(path)) {
            const auto renames = by_source_.find(path);
            if (renames == by_source_.end())
                continue;
            const auto later = renames->second.upper_bound(moment);
            if (later != renames->second.end() && (!first || later->first < first->moment))
                first = later->second;
        }
        return first;
    }

    // Follows a file from that rename on. `steps_left` keeps the work from growing with the square of the job, as it
    // would for a folder that is renamed again and again. Unknown if they run out.
    [[nodiscard]] std::optional<std::string> follow(std::string path, const Renaming* rename,
                                                    uint64_t& steps_left) const {
        for (; rename; --steps_left, rename = next(path, rename->moment)) {
            if (steps_left == 0)
                return std::nullopt;
            path.replace(0, rename->from.size(), rename->to);
        }
        return path;
    }

private:
    std::unordered_map<std::string_view, std::map<uint64_t, const Renaming*>> by_source_;
};

// A name can stand for several files in turn: one for each rename between its first open and its last, and one more.
void set_final_path(FileRow& row, const std::string& path, const RenameIndex& index) {
    constexpr uint64_t spare_steps = 1000;
    uint64_t steps_left = spare_steps + 2 * std::min<uint64_t>(row.cost.opens, UINT32_MAX);
    std::set<std::string> finals;
    const Renaming* rename = index.next(path, row.opening.start);
    for (;; rename = index.next(path, rename->moment)) {
        const auto final = index.follow(path, rename, steps_left);
        row.final_path_is_unknown = !final;
        if (final && rename)
            finals.insert(*final);
        if (!final || !rename || rename->moment > row.opening.end)
            break;
    }
    // Unless a rename came after the last open, a file still has the name.
    if (rename && finals.size() == 1 && !row.final_path_is_unknown) {
        row.final_path = *finals.begin();
    } else {
        row.final_paths.assign(finals.begin(), finals.end());
        row.final_path_is_unknown |= rename != nullptr;
    }
}

} // namespace

void set_final_paths(Job& job, const std::vector<Renaming>& renames) {
    const RenameIndex index(renames);
    for (FileRow& row : job.files) {
        const std::string path = renames.empty() ? "" : without_dots(row.path);
        if (!index.next(path, 0))
            continue;
        set_final_path(row, path, index);
        // Without times, a name that was opened again may have been so before or after its rename.
        if (!job.is_timed() && row.cost.opens > 1 && !row.final_path.empty()) {
            row.final_paths = {std::exchange(row.final_path, {})};
            row.final_path_is_unknown = true;
        }
    }
}

} // namespace iogauge::analysis
