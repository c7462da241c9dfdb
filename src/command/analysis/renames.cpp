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

private:
    std::unordered_map<std::string_view, std::map<uint64_t, const Renaming*>> by_source_;
};

} // namespace

void set_final_paths(Job& job, const std::vector<Renaming>& renames) {
    const RenameIndex index(renames);
    // A folder that is renamed again and again would make the work grow with the square of the job.
    constexpr int most_steps = 1000;
    for (FileRow& row : job.files) {
        std::string path = without_dots(row.path);
        if (renames.empty() || !index.next(path, 0))
            continue;
        const Renaming* rename = index.next(path, row.last_opened);
        int steps = 0;
        for (; rename && steps < most_steps; ++steps, rename = index.next(path, rename->moment))
            path.replace(0, rename->from.size(), rename->to);
        // Without times, a name that was opened again may have been so before or after its rename.
        row.final_path_is_unknown = rename || (!job.is_timed() && row.cost.opens > 1);
        if (steps != 0 && !row.final_path_is_unknown)
            row.final_path = std::move(path);
    }
}

} // namespace iogauge::analysis
