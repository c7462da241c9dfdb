#include "command/analysis/sites/python_frames.hpp"

#include "core/base/text.hpp"

namespace iogauge::analysis {

using recording::Kind;

PythonFrames::PythonFrames(const recording::ProcessFile& file) {
    std::map<uint32_t, std::pair<std::string_view, std::string_view>> functions;
    for (const recording::Record& record : file.records_of(Kind::python_function)) {
        const std::string_view name = text_of(record.characters(0));
        if (name.size() < record.tag.payload_size())
            functions.try_emplace(record.tag.subject, name, text_of(record.characters(name.size() + 1)));
    }
    for (const recording::Record& record : file.records_of(Kind::python_frame)) {
        const auto stored = record.as<recording::PythonFrame>();
        if (const auto names = functions.find(stored.function); names != functions.end())
            frames_.try_emplace(record.tag.subject, Frame{stored, names->second.first, names->second.second});
    }
}

std::vector<const PythonFrames::Frame*> PythonFrames::stack_from(uint32_t number) const {
    std::vector<const Frame*> stack;
    while (number != 0) {
        const auto found = frames_.find(number);
        if (found == frames_.end() || stack.size() == recording::deepest_python_stack)
            return {};
        stack.push_back(&found->second);
        number = found->second.stored.caller;
    }
    return stack;
}

} // namespace iogauge::analysis
