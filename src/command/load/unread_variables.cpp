#include "command/load/unread_variables.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {

void UnreadVariables::add(const recording::ProcessFile& file) {
    for (const recording::Record& record : file.records_of(recording::Kind::unread_variable)) {
        const std::string_view setting = text_of(record.characters());
        const std::string_view used = text_of(record.characters(setting.size() + 1));
        sentences_.insert(fmt::format("{} is not a value that the variable takes; {} was used instead", setting,
                                      used.empty() ? "the default" : used));
    }
}

void UnreadVariables::describe(std::vector<std::string>& remarks) const {
    remarks.insert(remarks.end(), sentences_.begin(), sentences_.end());
}

} // namespace iogauge::analysis
