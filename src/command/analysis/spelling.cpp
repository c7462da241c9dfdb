#include "command/analysis/spelling.hpp"

#include "core/base/typed_text.hpp"

#include <algorithm>

namespace iogauge::analysis {
namespace {

// Counts the letters that must be added, dropped, changed or swapped with a neighbour to turn one word into the other.
size_t slips_between(std::string_view one, std::string_view other) {
    const auto match = [&](size_t i, size_t j) { return is_same_word(one.substr(i - 1, 1), other.substr(j - 1, 1)); };
    std::vector slips(one.size() + 1, std::vector<size_t>(other.size() + 1));
    for (size_t i = 0; i <= one.size(); ++i) {
        for (size_t j = 0; j <= other.size(); ++j) {
            size_t& least = slips[i][j] = std::max(i, j);
            if (i > 0 && j > 0)
                least = std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1, slips[i - 1][j - 1] + !match(i, j)});
            if (i > 1 && j > 1 && match(i, j - 1) && match(i - 1, j))
                least = std::min(least, slips[i - 2][j - 2] + 1);
        }
    }
    return slips.back().back();
}

} // namespace

std::string suggestion_for(std::string_view typed, const std::vector<std::string>& known) {
    constexpr size_t longest_word = 100;
    constexpr size_t shortest_abbreviation = 3;
    const size_t letters = typed.size() - std::min(typed.find_first_not_of('-'), typed.size());
    if (letters == 0 || letters > longest_word)
        return "";
    std::string nearest;
    size_t fewest = SIZE_MAX;
    for (const std::string& word : known) {
        const size_t slips = slips_between(typed, word);
        const bool is_abbreviation =
            letters >= shortest_abbreviation && is_same_word(typed, word.substr(0, typed.size()));
        if (slips < fewest && (is_abbreviation || slips <= std::clamp<size_t>(letters / 3, 1, 3))) {
            nearest = word;
            fewest = slips;
        }
    }
    return nearest.empty() ? "" : "; did you mean '" + nearest + "'?";
}

} // namespace iogauge::analysis
