// The summary's costliest places: single files where they stand out, and folders where many files share the cost.
#include "command/analysis/file_merger.hpp"
#include "command/analysis/folders.hpp"
#include "command/analysis/path_kinds.hpp"
#include "command/output/text.hpp"
#include "command/views/cost_columns.hpp"
#include "command/views/overviews.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::Cost;
using analysis::FileRow;
using analysis::Folder;
using analysis::Job;

struct Place {
    std::string label;
    Cost sum = {};
    uint64_t files = 0;
    bool marks_mappings = true;

    [[nodiscard]] const Cost& cost() const { return sum; }
    [[nodiscard]] const char* gap() const { return marks_mappings ? gap_from_mapping(sum) : nullptr; }
};

class PlaceFinder {
public:
    PlaceFinder(const Job& job, const analysis::Folders& folders)
        : much_time_(std::max<uint64_t>(job.running_time().value_or(0) / 10, ns_per_second / 5)), folders_(folders) {}

    std::vector<Place> find() {
        for (pending_ = folders_.roots; !pending_.empty();) {
            const Folder& folder = folders_.all[pending_.back()];
            pending_.pop_back();
            divide(folder);
        }
        std::ranges::stable_sort(places_, std::greater(), [](const Place& place) { return weight_of(place.sum); });
        return std::move(places_);
    }

private:
    // One call that was preempted can outweigh a thousand others, so time counts only where it is much.
    [[nodiscard]] bool stands_out(const Cost& part, const Cost& whole) const {
        constexpr uint64_t good_part = 6;
        const auto bytes = [](const Cost& cost) { return cost.bytes[reading] + cost.bytes[writing]; };
        const auto calls = [](const Cost& cost) {
            return cost.calls[reading] + cost.calls[writing] + cost.metadata_calls;
        };
        return bytes(part) > bytes(whole) / good_part || calls(part) > calls(whole) / good_part ||
               part.time > std::max(whole.time / good_part, much_time_);
    }

    // A folder of few entries is taken apart. From one of many, only those that take a good part of its cost are.
    void divide(const Folder& folder) {
        constexpr size_t many = 8;
        const auto has_files = [&](size_t child) { return folders_.all[child].files != 0; };
        const bool has_many = folder.own_files.size() + std::ranges::count_if(folder.children, has_files) >= many;
        Place rest{"", folder.cost, folder.files};
        const auto take_out = [&](const Cost& cost, uint64_t files) {
            rest.sum = rest.sum - cost;
            rest.files = analysis::excess(rest.files, files);
        };
        for (const FileRow* file : folder.own_files) {
            if (has_many && !stands_out(file->cost, folder.cost))
                continue;
            add_file(*file);
            take_out(file->cost, 1);
        }
        for (const size_t index : folder.children) {
            const Folder& child = folders_.all[index];
            if (stands_out(child.cost, folder.cost) || (!has_many && (child.files != 0 || child.has_unnamed_files))) {
                pending_.push_back(index);
                take_out(child.cost, child.files);
            }
        }
        add_rest(folder, std::move(rest));
    }

    // A file that was renamed has a row under each of its names.
    void add_file(const FileRow& file) {
        const auto [known, is_new] = file_places_.try_emplace(analysis::without_dots(file.last_name()), places_.size());
        if (is_new)
            places_.push_back({known->first, {}, 1});
        places_[known->second].sum += file.cost;
    }

    void add_rest(const Folder& folder, Place rest) {
        const bool has_moved_bytes = rest.sum.bytes[reading] + rest.sum.bytes[writing] != 0;
        rest.label = folder.path + (folder.path.starts_with('/') && folder.path != "/" ? "/" : "");
        if (folder.takes_unnamed_files && folder.path.starts_with('/'))
            rest.label += " (many files)";
        else if (rest.files != 0)
            rest.label += fmt::format(" ({})", counted(rest.files, rest.files == folder.files ? "file" : "other file"));
        else if (!has_moved_bytes && rest.sum.metadata_calls != 0)
            rest.label += fmt::format(" ({})", counted(rest.sum.metadata_calls, "metadata call"));
        // Nearly every folder that a program passes through has a few such calls.
        constexpr uint64_t fewest_calls = 100;
        constexpr uint64_t least_time = 1'000'000;
        if (rest.files != 0 || has_moved_bytes || rest.sum.metadata_calls >= fewest_calls ||
            rest.sum.time >= least_time)
            places_.push_back(std::move(rest));
    }

    uint64_t much_time_;
    const analysis::Folders& folders_;
    std::vector<size_t> pending_;
    std::vector<Place> places_;
    std::map<std::string, size_t> file_places_;
};

} // namespace

void write_costliest_places(std::ostream& out, const Job& job, size_t top) {
    std::map<std::string, Place> folded; // by the noun for its files
    const analysis::Folders folders = folders_of(job, [&](const FileRow& row) -> std::optional<std::string> {
        if (is_waited_on(job, row))
            return std::nullopt;
        const char* language = analysis::interpreter_of(row.path);
        const bool is_folder = row.kind == FileKind::directory;
        if (!language && !analysis::is_system_file(is_folder ? row.path + '/' : row.path))
            return row.path;
        Place& place = folded[language ? fmt::format("{} library file", language) : "system file"];
        place.sum += row.cost;
        place.files += !is_folder && !row.is_among_other_files;
        return std::nullopt;
    });
    std::vector<Place> places = PlaceFinder(job, folders).find();
    if (top != 0 && places.size() > top) {
        Place further{fmt::format("({})", counted(places.size() - top, "more place"))};
        for (; places.size() > top; places.pop_back())
            further.sum += places.back().sum;
        places.push_back(std::move(further));
    }
    for (const auto& [noun, place] : folded)
        if (place.files != 0 || place.sum.time >= job.elapsed.value_or(0) / 100)
            places.push_back({fmt::format("({})", counted(place.files, noun)), place.sum, place.files, false});
    if (places.empty()) {
        out << "  No file was used.\n";
        return;
    }

    TableOf<Place> table("places", "");
    CostColumns costs(table, job);
    costs.add_transfers("");
    costs.add_opens();
    costs.add_seconds();
    costs.add_bytes_mapped();
    add_mapping_columns(table, job, &Place::cost);
    table.add_label(&Place::label);
    std::vector<Pick> picks = cost_picks(job);
    picks.push_back({"label", "file or folder"});
    write_text(out, pick(table.from_each([&]() -> auto& { return places; }), picks));
}

} // namespace iogauge::report
