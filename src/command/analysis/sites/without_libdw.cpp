#include "command/analysis/sites/module_file.hpp"

namespace iogauge::analysis {

std::unique_ptr<ModuleFile> open_module_file(const std::string&, const recording::ModuleRecord&) {
    return std::make_unique<ModuleFile>(LineGap::no_libdw);
}

} // namespace iogauge::analysis
