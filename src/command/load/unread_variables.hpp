// The IOGAUGE_* variables that the library could not follow.
#pragma once

#include "command/load/reader.hpp"

#include <set>

namespace iogauge::analysis {

class UnreadVariables {
public:
    void add(const recording::ProcessFile& file);
    // Adds a sentence for each value, however many processes had it.
    void describe(std::vector<std::string>& remarks) const;

private:
    std::set<std::string> sentences_;
};

} // namespace iogauge::analysis
