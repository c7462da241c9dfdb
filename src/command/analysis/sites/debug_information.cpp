#include "command/analysis/sites/debug_information.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <filesystem>

namespace iogauge::analysis {
namespace {

constexpr int deepest_nesting = 256;

const char* text_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : 0;
}

std::string function_name(Dwarf_Die& entry) {
    for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name})
        if (const char* name = text_of(entry, kind); name && std::string_view(name).starts_with("_Z"))
            return demangled(name);
    const char* name = text_of(entry, DW_AT_name);
    return name ? name : "";
}

std::string source_path(Dwarf_Die& unit, const char* file) {
    const char* directory = text_of(unit, DW_AT_comp_dir);
    // A relative compilation directory comes from a build that remapped its paths. libdw has already prepended such a
    // directory to `file`.
    return (std::filesystem::path(directory && directory[0] == '/' ? directory : "") / file).lexically_normal();
}

const char* calling_file(Dwarf_Die& inlined) {
    Dwarf_Die unit;
    Dwarf_Files* files = nullptr;
    if (!dwarf_hasattr(&inlined, DW_AT_call_file) || !dwarf_diecu(&inlined, &unit, nullptr, nullptr) ||
        dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
        return nullptr;
    return dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr);
}

// Appends the inlined functions that contain `address` to `chain`, outermost first.
void add_inlined(std::vector<Dwarf_Die>& chain, Dwarf_Die parent, uint64_t address, int depth) {
    Dwarf_Die child;
    for (int more = dwarf_child(&parent, &child); more == 0 && depth < deepest_nesting;
         more = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) != 1)
            continue;
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
            chain.push_back(child);
        return add_inlined(chain, child, address, depth + 1);
    }
}

} // namespace

std::string demangled(const char* name) {
    const std::unique_ptr<char, decltype(&std::free)> plain(
        std::string_view(name).starts_with("_Z") ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : nullptr,
        std::free);
    return plain ? plain.get() : name;
}

DebugInformation::DebugInformation(Dwarf* dwarf) {
    Dwarf_Die entry;
    for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;)
        add(units_, entry);
}

void DebugInformation::add(Ranges& ranges, Dwarf_Die entry) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) // the linker moves code that it has dropped to 0 or 1
            ranges.emplace(start, Range{end, entry});
}

void DebugInformation::add_functions(Ranges& ranges, Dwarf_Die parent, int depth) {
    Dwarf_Die child;
    for (int more = dwarf_child(&parent, &child); more == 0 && depth < deepest_nesting;
         more = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            add(ranges, child);
        add_functions(ranges, child, depth + 1);
    }
}

std::optional<Dwarf_Die> DebugInformation::find(const Ranges& ranges, uint64_t address) {
    auto range = ranges.upper_bound(address);
    if (range == ranges.begin() || address >= (--range)->second.end)
        return std::nullopt;
    return range->second.entry;
}

const DebugInformation::Ranges& DebugInformation::functions_of(Dwarf_Die unit) {
    const auto [known, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit));
    if (is_new) {
        uint8_t type = 0;
        Dwarf_Die split{}; // in a .dwo file
        dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
        add_functions(known->second, type == DW_UT_skeleton && split.addr ? split : unit, 0);
    }
    return known->second;
}

std::vector<SourceLine> DebugInformation::lines_at(uint64_t address) {
    auto unit = find(units_, address);
    Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, address) : nullptr;
    int line = 0;
    const char* file = row && dwarf_lineno(row, &line) == 0 ? dwarf_linesrc(row, nullptr, nullptr) : nullptr;
    if (!file || line <= 0)
        return {};

    std::vector<SourceLine> lines{{source_path(*unit, file), static_cast<uint32_t>(line), ""}};
    const auto function = find(functions_of(*unit), address);
    if (!function)
        return lines;
    std::vector<Dwarf_Die> chain{*function};
    add_inlined(chain, *function, address, 0);
    for (; !chain.empty(); chain.pop_back()) {
        lines.back().function = function_name(chain.back());
        if (chain.size() > 1) {
            const char* caller = calling_file(chain.back());
            const auto call_line = static_cast<uint32_t>(number_of(chain.back(), DW_AT_call_line));
            lines.push_back({caller ? source_path(*unit, caller) : "", caller ? call_line : 0, ""});
        }
    }
    return lines;
}

} // namespace iogauge::analysis
