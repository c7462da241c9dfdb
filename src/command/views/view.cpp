#include "command/views/view.hpp"

#include "command/analysis/path_kinds.hpp"
#include "command/output/sorted.hpp"
#include "core/base/text.hpp"

namespace iogauge::report {
namespace {

bool matches(std::string_view pattern, std::string_view path) {
    while (pattern.size() > 1 && pattern.ends_with('/'))
        pattern.remove_suffix(1);
    const std::string below = std::string(pattern) + (pattern == "/" ? "*" : "/*");
    const std::string tidy = analysis::without_dots(path);
    return path_matches(pattern, path) || path_matches(pattern, tidy) || path_matches(below, tidy);
}

bool selects_any(const ViewOptions& options, const std::function<bool(const std::string&)>& is_matched_by) {
    return (options.include.empty() || std::ranges::any_of(options.include, is_matched_by)) &&
           std::ranges::none_of(options.exclude, is_matched_by);
}

} // namespace

bool ViewOptions::selects(std::string_view path) const {
    return selects_any(*this, [&](const std::string& pattern) { return matches(pattern, path); });
}

bool ViewOptions::selects(const analysis::FileRow& row) const {
    return selects_any(*this, [&](const std::string& pattern) {
        const auto is_matched = [&](const std::string& name) { return !name.empty() && matches(pattern, name); };
        return matches(pattern, row.path) || is_matched(row.final_path) ||
               std::ranges::any_of(row.final_paths, is_matched);
    });
}

ViewOptions ViewOptions::unfiltered() const {
    ViewOptions options = *this;
    options.include = options.exclude = {};
    return options;
}

Table ViewOptions::sorted(const Table& table) const {
    return table.has(sort) ? sorted_by(table, sort, reversed) : table;
}

Table ViewOptions::for_text(const Table& table, std::vector<Pick> picks) const {
    const auto is_shown = [&](const Pick& one) { return one.name == sort && one.is_wanted; };
    if (table.has(sort) && std::ranges::none_of(picks, is_shown) &&
        table.columns[table.index_of(sort)].type != Type::text)
        picks.insert(picks.begin(), {sort});
    return pick(sorted(table), picks);
}

} // namespace iogauge::report
