// What the file of a program or library says about its addresses. Only local files are read.
#pragma once

#include "command/analysis/sites/sites.hpp"
#include "core/recording/call_sites.hpp"

namespace iogauge::analysis {

struct Symbol {
    uint64_t start = 0;
    std::string name;
};

// This base class answers every query with nothing. A subclass gives real answers if it finds the exact file that ran,
// or that file's separate debug file.
class ModuleFile {
public:
    explicit ModuleFile(LineGap reason) : gap(reason) {}
    virtual ~ModuleFile() = default;

    // Innermost first: the functions that were inlined there, then the one that holds them. Empty without a line.
    virtual std::vector<SourceLine> lines_at(uint64_t) { return {}; }
    virtual std::optional<Symbol> symbol_at(uint64_t) { return std::nullopt; }
    // Whether this is the code through which signal handlers return.
    virtual bool is_signal_return(uint64_t) { return false; }

    LineGap gap;             // why an address has no line
    bool holds_libc = false; // a static program
};

std::unique_ptr<ModuleFile> open_module_file(const std::string& path, const recording::ModuleRecord& module);

} // namespace iogauge::analysis
