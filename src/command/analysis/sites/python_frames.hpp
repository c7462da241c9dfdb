// The Python frames in one process's recording.
#pragma once

#include "command/analysis/sites/sites.hpp"
#include "core/recording/call_sites.hpp"

namespace iogauge::analysis {

class PythonFrames {
public:
    struct Frame {
        recording::PythonFrame stored;
        std::string_view function;
        std::string_view file;
    };

    // The file must outlive this object.
    explicit PythonFrames(const recording::ProcessFile& file);

    // The frame with this number and its callers, innermost first. Empty if a record is missing, since a stack with a
    // hole could put a call at the wrong line.
    [[nodiscard]] std::vector<const Frame*> stack_from(uint32_t number) const;

private:
    std::map<uint32_t, Frame> frames_;
};

} // namespace iogauge::analysis
