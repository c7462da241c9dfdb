// The stripes view.
#include "command/views/stripes.hpp"

#include "command/output/text.hpp"

#include <fmt/format.h>
#include <unordered_set>

namespace iogauge::report {
namespace {

using analysis::Component;
using analysis::Job;
using analysis::Layout;
using State = Component::State;

struct Item {
    const std::string& path;
    const Layout& layout;
    const Component* component = nullptr; // It is null if the layout has none.
    int64_t number = 0;
};

// Lustre's library gives numbers above 2^60 for values that it does not know.
Cell amount(int64_t value) {
    return known_if(value >= 0 && value < int64_t{1} << 60, static_cast<uint64_t>(value));
}

std::string target_text(int64_t target) {
    return target < 0 ? "?" : std::to_string(target);
}

std::string all_targets(const Component& component) {
    std::string text;
    for (const int64_t target : component.targets)
        text.append(text.empty() ? "" : ",").append(target_text(target));
    return text;
}

// Joins runs, as in "4-7,12", and cuts a long list short.
std::string brief_targets(const Component& component) {
    constexpr size_t longest = 20;
    const std::vector<int64_t>& targets = component.targets;
    std::string text;
    for (size_t first = 0, last = 0; first < targets.size(); first = ++last) {
        if (text.size() >= longest)
            return text + ",...";
        while (targets[last] >= 0 && last + 1 < targets.size() && targets[last + 1] > 0 &&
               targets[last + 1] - 1 == targets[last])
            ++last;
        text.append(text.empty() ? "" : ",").append(target_text(targets[first]));
        if (last != first)
            text.append("-").append(target_text(targets[last]));
    }
    return text;
}

std::string extent_text(const Component& component) {
    if (component.start == 0 && component.end == Component::end_of_file)
        return "whole file";
    return fmt::format("{} to {}", human_bytes(component.start),
                       component.end == Component::end_of_file ? "end" : human_bytes(component.end));
}

std::string note_on(const Item& item) {
    if (!item.component)
        return item.layout.why_unknown.empty() ? "no component is in use" : item.layout.why_unknown;
    switch (item.component->state) {
    case State::uninstantiated:
        return "not instantiated";
    case State::uninstantiated_on_all_targets:
        return "not instantiated; set to use all targets";
    case State::released:
        return "released to an archive";
    case State::foreign:
        return "stored outside Lustre";
    default:
        return item.component->pattern == Component::mdt ? "on the metadata target" : "";
    }
}

template <class Get>
auto of_component(Get get) {
    return [get](const Item& item) { return item.component ? Cell(std::invoke(get, *item.component)) : Cell(); };
}

TableOf<Item> declare_stripes() {
    TableOf<Item> table("stripes", "A row for each component of a file's layout on Lustre, the costliest file first");
    table.add("path", Type::text, "The file", [](const Item& item) { return item.path; });
    table.add("component", Type::id, "The component's place in the layout, from 1",
              [](const Item& item) { return known_if(item.component != nullptr, item.number); });
    table
        .add("stripe_size", Type::bytes, "The bytes that go to one target before the next takes its turn",
             of_component([](const Component& part) { return amount(part.stripe_size); }))
        .adds_up = false;
    table
        .add("stripe_count", Type::count, "The number of stripes; 0 for data on the metadata target",
             of_component([](const Component& part) { return amount(part.stripe_count); }))
        .adds_up = false;
    table.add("extent_start", Type::id, "The offset at which the component starts", of_component(&Component::start));
    table.add("extent_end", Type::id, "The offset before which it ends, or -1 for the end of the file",
              of_component(&Component::end));
    // Darshan's first version of the record has neither flags nor a pool.
    table.add(
        "pool", Type::text, "The pool that its targets come from, if any",
        of_component([](const Component& part) { return known_if(part.flags != Component::unknown, part.pool); }));
    table.add("targets", Type::text, "The index of each stripe's target (OST), separated by commas; `?` if unknown",
              of_component(all_targets));
    table.add("pattern", Type::text, "`raid0`, `raid0,overstriped`, `mdt` or `foreign`",
              of_component([](const Component& part) {
                  const std::string name = analysis::pattern_name(part.pattern);
                  return known_if(!name.empty(), name);
              }));
    table.add("flags", Type::text, "Lustre's flags, such as `init` and `stale`, separated by commas",
              of_component([](const Component& part) {
                  return known_if(part.flags != Component::unknown, analysis::flag_names(part.flags));
              }));
    table.add("mirror", Type::id, "The mirror that it belongs to; 0 in a file without mirrors",
              of_component([](const Component& part) { return known_if(part.mirror >= 0, part.mirror); }));
    table.add("rank", Type::id, "The process that the layout holds for, or -1 for several",
              [](const Item& item) { return item.layout.rank; });
    table.add("note", Type::text, "Why the component has no targets, or why the file's layout is unknown", note_on);
    return table;
}

Table with_rows(const TableOf<Item>& table, const Job& job, const ViewOptions& options) {
    return table.from([&job, options](const Sink<Item>& take) {
        for_each_layout(job, options, [&](const std::string& path, const analysis::FileRow*, const Layout& layout) {
            if (layout.components.empty())
                take({path, layout});
            int64_t number = 0;
            for (const Component& component : layout.components)
                take({path, layout, &component, ++number});
        });
    });
}

Table stripes_table(const Job& job, const ViewOptions& options) {
    return with_rows(declare_stripes(), job, options);
}

const char* why_empty(const Job& job) {
    if (!job.stripes.by_path.empty())
        return "No file with a Lustre layout matches the filters.";
    return job.has_chosen_level ? "The recording holds no Lustre layouts. `iogauge run` and `iogauge collect` add them "
                                  "when they end, if the job used files on Lustre."
                                : "The input holds no Lustre layouts.";
}

void write_stripes_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    bool is_empty = true;
    bool has_pools = false;
    bool has_mirrors = false;
    bool shows_ranks = options.per_rank;
    for_each_layout(job, options, [&](const std::string& path, const analysis::FileRow*, const Layout& layout) {
        is_empty = false;
        shows_ranks |= job.stripes.by_path.at(path).size() > 1;
        for (const Component& component : layout.components) {
            has_pools |= !component.pool.empty();
            has_mirrors |= component.mirror > 0;
        }
    });
    if (is_empty) {
        out << why_empty(job) << '\n';
        return;
    }
    TableOf<Item> table = declare_stripes();
    table.add("extent", Type::text, "", of_component(extent_text));
    table.add("brief_targets", Type::text, "", of_component(brief_targets));
    table.add("file", Type::text, "", [](const Item& item) {
        const std::string note = note_on(item);
        return note.empty() ? item.path : fmt::format("{} ({})", item.path, note);
    });
    write_text(out,
               options.for_text(with_rows(table, job, options), {{"stripe_count", "stripes"},
                                                                 {"stripe_size", "stripe size"},
                                                                 {"extent"},
                                                                 {"mirror", "mirror", has_mirrors},
                                                                 {"flags", "flags", has_mirrors},
                                                                 {"pool", "pool", has_pools},
                                                                 {"brief_targets", "targets"},
                                                                 {"rank", "rank", shows_ranks},
                                                                 {"file"}}),
               options.top);
}

void request_stripes(analysis::LoadOptions& options, Format) {
    options.stripes = true;
}

} // namespace

void for_each_layout(const Job& job, const ViewOptions& options, const LayoutVisitor& visit) {
    const auto& by_path = job.stripes.by_path;
    std::unordered_set<const std::string*> visited;
    const auto visit_once = [&](const auto& file, const analysis::FileRow* row) {
        if (visited.insert(&file.first).second && options.selects(file.first))
            for (const Layout& layout : file.second)
                visit(file.first, row, layout);
    };
    for (const analysis::FileRow& row : job.files)
        if (const auto file = by_path.find(row.path); file != by_path.end())
            visit_once(*file, &row);
    for (const auto& file : by_path)
        visit_once(file, nullptr);
}

const View stripes_view{
    .name = "stripes", .table = stripes_table, .request = request_stripes, .write_text = write_stripes_text};

} // namespace iogauge::report
