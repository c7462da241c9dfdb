#include "command/analysis/stripes.hpp"

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

void merge_ranks(std::vector<Layout>& layouts) {
    std::map<std::vector<Component>, size_t> places;
    std::vector<Layout> merged;
    for (Layout& layout : layouts) {
        const auto [place, is_new] = places.try_emplace(layout.components, merged.size());
        if (is_new)
            merged.push_back(std::move(layout));
        else if (merged[place->second].rank != layout.rank)
            merged[place->second].rank = several_ranks;
    }
    layouts = std::move(merged);
}

std::vector<const Component*> components_in_use(const Layout& layout) {
    std::vector<const Component*> in_use;
    for (const Component& component : layout.components)
        if (component.state == Component::State::in_use)
            in_use.push_back(&component);
    return in_use;
}

std::set<int64_t> Stripes::targets_of(std::string_view path) const {
    std::set<int64_t> targets;
    if (const auto layouts = by_path.find(path); layouts != by_path.end())
        for (const Layout& layout : layouts->second)
            for (const Component* component : components_in_use(layout))
                targets.insert(component->targets.begin(), component->targets.end());
    return targets;
}

bool has_darshan_record(const Layout& layout) {
    return layout.record_id != 0 || !components_in_use(layout).empty();
}

std::string pattern_name(int64_t pattern) {
    switch (pattern) {
    case Component::raid0:
        return "raid0";
    case Component::mdt:
        return "mdt";
    case Component::overstriped:
        return "raid0,overstriped";
    case Component::foreign:
        return "foreign";
    default:
        return "";
    }
}

std::string flag_names(int64_t flags) {
    constexpr const char* by_bit[] = {"stale",     "prefrd", "prefwr",   "offline", "init",    "nosync",
                                      "extension", "parity", "compress", "partial", "nocompr", "neg"};
    std::string names;
    for (size_t bit = 0; bit < std::size(by_bit); ++bit)
        if ((flags >> bit & 1) != 0)
            names.append(names.empty() ? "" : ",").append(by_bit[bit]);
    return names;
}

} // namespace iogauge::analysis
