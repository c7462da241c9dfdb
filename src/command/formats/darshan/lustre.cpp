#include "command/formats/darshan/lustre.hpp"

#include <cstring>
#include <fmt/format.h>

namespace iogauge::formats::darshan {
namespace {

using analysis::Component;
using analysis::Layout;

constexpr size_t pool_size = 16;
// A component's counters are stored in this order.
constexpr std::array counters{&Component::stripe_size, &Component::stripe_count, &Component::pattern, &Component::flags,
                              &Component::start,       &Component::end,          &Component::mirror};

// Lustre stores the number of a file's components, and of a component's stripes, in 16 bits.
constexpr int64_t largest_count = UINT16_MAX;

void check_count(const Region& region, int64_t count, int64_t largest, const char* noun) {
    if (count < 0 || count > largest)
        region.fail(fmt::format("a record has {} {}", count, noun));
}

void read_targets(Region& region, Component& component) {
    check_count(region, component.stripe_count, largest_count, "stripes in a component");
    for (int64_t stripe = 0; stripe < component.stripe_count; ++stripe)
        component.targets.push_back(region.integer());
}

std::vector<Component> read_version_1(Region& region) {
    // The numbers of the file system's targets come first, and then the first stripe's target, which the list repeats.
    region.bytes(3 * sizeof(int64_t));
    Component whole{.stripe_size = region.integer(), .stripe_count = region.integer()};
    read_targets(region, whole);
    return {std::move(whole)};
}

std::vector<Component> read_version_2(Region& region) {
    const int64_t stored_components = region.integer();
    const int64_t stored_stripes = region.integer();
    check_count(region, stored_components, largest_count, "components");
    check_count(region, stored_stripes, largest_count * stored_components, "stripes");
    std::vector<Component> components;
    for (int64_t index = 0; index < stored_components; ++index) {
        Component& component = components.emplace_back();
        for (const auto counter : counters)
            component.*counter = region.integer();
        component.pool = region.bytes(pool_size);
        component.pool.resize(std::strlen(component.pool.c_str()));
    }
    // The log of a killed process still has the space that Darshan reserved for components that were not in use.
    components.erase(std::ranges::find(components, Component::unknown, &Component::stripe_size), components.end());
    int64_t unread = stored_stripes;
    for (Component& component : components) {
        if (component.stripe_count > unread)
            region.fail(
                fmt::format("a record's components have more stripes than the {} that it lists", stored_stripes));
        read_targets(region, component);
        unread -= component.stripe_count;
    }
    for (; unread > 0; --unread)
        region.word();
    return components;
}

} // namespace

void read_stripes(Log& log, const analysis::LoadOptions& options, analysis::Stripes& stripes) {
    stripes.is_partial = log.is_partial(Module::lustre);
    std::map<uint64_t, std::vector<Layout>> by_id;
    const auto keep = [&] {
        for (auto& [id, layouts] : by_id) {
            if (!options.per_rank)
                merge_ranks(layouts);
            std::ranges::move(layouts, std::back_inserter(stripes.by_path[log.name(id)]));
        }
    };
    try {
        log.read_records(Module::lustre, [&](RecordHead head, uint32_t version, Region& region) {
            Layout layout{head.rank, head.id, version == 1 ? read_version_1(region) : read_version_2(region)};
            if (options.stripes)
                by_id[head.id].push_back(std::move(layout));
        });
    } catch (const recording::BadRecording&) {
        keep();
        throw;
    }
    keep();
}

void write_layout(RegionWriter& region, uint64_t id, const Layout& layout) {
    const std::vector<const Component*> components = components_in_use(layout);
    int64_t stripes = 0;
    for (const Component* component : components)
        stripes += component->stripe_count;
    region.put(id);
    region.put_each(std::array<int64_t, 3>{layout.rank, std::ssize(components), stripes});
    for (const Component* component : components) {
        for (const auto counter : counters)
            region.put(component->*counter);
        region.put_padded(component->pool, pool_size);
    }
    for (const Component* component : components)
        region.put_each(component->targets);
}

} // namespace iogauge::formats::darshan
