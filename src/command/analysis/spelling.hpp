// Suggests what a misspelt word was meant to be.
#pragma once

#include <string>
#include <vector>

namespace iogauge::analysis {

// Returns "; did you mean 'WORD'?" with the known word that is nearest, or nothing if none is near.
std::string suggestion_for(std::string_view typed, const std::vector<std::string>& known);

} // namespace iogauge::analysis
