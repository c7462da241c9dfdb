// Source lines and inlined functions, from DWARF.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <elfutils/libdw.h>
#include <map>

namespace iogauge::analysis {

// Returns the name unchanged if it is not a mangled C++ name.
std::string demangled(const char* name);

class DebugInformation {
public:
    explicit DebugInformation(Dwarf* dwarf);

    // Innermost first. A function's name is empty if DWARF has none.
    std::vector<SourceLine> lines_at(uint64_t address);

private:
    struct Range {
        uint64_t end;
        Dwarf_Die entry;
    };
    using Ranges = std::map<uint64_t, Range>; // by start

    static void add(Ranges& ranges, Dwarf_Die entry);
    static void add_functions(Ranges& ranges, Dwarf_Die parent, int depth);
    static std::optional<Dwarf_Die> find(const Ranges& ranges, uint64_t address);
    const Ranges& functions_of(Dwarf_Die unit);

    // Address ranges are indexed here because libdw's own lookups need tables that clang omits, and do not search
    // inside namespaces or modules.
    Ranges units_;
    std::map<Dwarf_Off, Ranges> functions_; // by unit
};

} // namespace iogauge::analysis
