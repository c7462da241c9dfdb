// How Lustre spreads files over its storage targets. The numbers are those of Lustre's library, which Darshan stores.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace iogauge::analysis {

// A range of a file's bytes that is striped in one way. A plain layout has one component, which covers the whole file.
struct Component {
    static constexpr int64_t unknown = -1;
    static constexpr int64_t end_of_file = -1;
    enum Pattern : uint8_t { raid0 = 0, mdt = 2, overstriped = 4, foreign = 8 };
    enum class State : uint8_t { in_use, uninstantiated, uninstantiated_on_all_targets, released, foreign };

    int64_t stripe_size = unknown;
    int64_t stripe_count = unknown;
    int64_t pattern = unknown;
    int64_t flags = unknown;
    int64_t start = 0;
    int64_t end = end_of_file;
    int64_t mirror = unknown;
    std::string pool = {};
    std::vector<int64_t> targets = {}; // There is one for each stripe if the component is in use, and otherwise none.
    State state = State::in_use;

    auto operator<=>(const Component&) const = default; // NOLINT(modernize-use-nullptr): it misreads the comparison
};

struct Layout {
    int rank = 0;           // It is `several_ranks` if the layout holds for more than one.
    uint64_t record_id = 0; // It is 0 unless the input is a Darshan log.
    std::vector<Component> components = {};
    std::string why_unknown = {}; // It is empty if the layout is known.
};

struct Stripes {
    // A file has several layouts if ranks are kept apart, or if they saw different ones.
    std::map<std::string, std::vector<Layout>, std::less<>> by_path;
    bool is_partial = false; // The Darshan log's module is flagged as incomplete.

    // Empty if the file's layout is unknown.
    [[nodiscard]] std::set<int64_t> targets_of(std::string_view path) const;
};

// Turns equal layouts of several ranks into one.
void merge_ranks(std::vector<Layout>& layouts);

// Darshan lists only these components.
std::vector<const Component*> components_in_use(const Layout& layout);
// Darshan has no record for a file that Lustre could not describe, or that has no component in use.
bool has_darshan_record(const Layout& layout);

// Returns an empty text for a pattern that has no name.
std::string pattern_name(int64_t pattern);
// Separates the names with commas.
std::string flag_names(int64_t flags);

} // namespace iogauge::analysis
