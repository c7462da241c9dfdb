#include "trap/patch/patched_code.hpp"

#include "core/base/memory_map.hpp"
#include "trap/tracee.hpp"

#include <cstring>
#include <sys/ptrace.h>

namespace iogauge::trap {
namespace {

constexpr uint64_t reach = (uint64_t{1} << 31) - 2 * page_size;
constexpr std::array<uint8_t, system_call_size> system_call{0x0f, 0x05};

bool is_within_reach(uint64_t one, uint64_t other) {
    return std::max(one, other) - std::min(one, other) < reach;
}

bool page_overlaps(uint64_t address, uint64_t start, uint64_t size) {
    const uint64_t page = address / page_size * page_size;
    return page >= start ? page - start < size : start - page < page_size;
}

template <class T>
bool has_bytes(int tid, uint64_t address, const T& expected) {
    return read_value<T>(tid, address) == expected;
}

// Only ptrace may write to code.
template <class T>
bool write_code(int tid, uint64_t address, const T& value) {
    const uint64_t first = address / sizeof(uint64_t) * sizeof(uint64_t);
    std::vector<uint64_t> words((address + sizeof value - first + sizeof(uint64_t) - 1) / sizeof(uint64_t));
    if (!copy_from(tid, first, std::as_writable_bytes(std::span(words))))
        return false;
    std::memcpy(reinterpret_cast<char*>(words.data()) + (address - first), &value, sizeof value);
    for (size_t index = 0; index < words.size(); ++index)
        if (ptrace(PTRACE_POKETEXT, tid, first + index * sizeof(uint64_t), words[index]) != 0)
            return false;
    return true;
}

bool is_in_place(int tid, const Stub& stub) {
    return has_bytes(tid, stub.site.jump, stub.jump()) &&
           (!stub.site.uses_padding() || has_bytes(tid, stub.site.address, stub.short_jump()));
}

} // namespace

void PatchedCode::read_inherited(int tid) {
    const ProcFile maps(tid, "maps");
    for (std::string_view rest = maps.text(); const auto region = take_region(rest);) {
        if (region->permissions != "r-xp" || !region->name.empty())
            continue;
        for (uint64_t page = region->start; page < region->end; page += page_size) {
            for (uint64_t address = page; address < page + page_size; address += Stub::size) {
                const auto stub = read_value<Stub>(tid, address);
                if (!stub || stub->mark != passing_mark || stub->address != address)
                    break;
                patches_.push_back({*stub, is_in_place(tid, *stub)});
            }
        }
    }
}

const Stub* PatchedCode::stub_at(int tid, uint64_t instruction) const {
    for (const auto& [stub, is_live] : patches_)
        if (stub.holds(instruction) ||
            (stub.site.uses_padding() && instruction == stub.site.jump && has_bytes(tid, instruction, stub.jump())))
            return &stub;
    return nullptr;
}

std::optional<Site> PatchedCode::plan(int tid, uint64_t address, long number) const {
    // A program that loads and unloads code for ever must not gain a stub each time.
    constexpr size_t most_patches = 256;
    const ProcFile maps(tid, "maps");
    std::optional<Region> region;
    for (std::string_view rest = maps.text(); (region = take_region(rest)) && region->end <= address;) {
    }
    // Generated code may change or move at any time.
    if (!region || region->start > address || region->permissions != "r-xp" || !region->is_of_file() ||
        patches_.size() >= most_patches)
        return std::nullopt;

    const uint64_t start = std::max(region->start, address - page_size);
    std::vector<uint8_t> code(std::min(region->end, address + page_size) - start);
    if (!copy_from(tid, start, std::as_writable_bytes(std::span(code))))
        return std::nullopt;
    const auto restore = [&](uint64_t place, std::span<const uint8_t> bytes) {
        for (const uint8_t byte : bytes)
            if (const uint64_t index = place++ - start; index < code.size())
                code[index] = byte;
    };
    std::vector<uint64_t> taken;
    for (const auto& [stub, is_live] : patches_) {
        if (!is_live)
            continue;
        restore(stub.site.jump, stub.site.replaced);
        restore(stub.site.address, system_call);
        taken.push_back(stub.site.jump);
    }
    return plan_patch(code, start, address, number, taken);
}

std::optional<uint64_t> PatchedCode::place_near(uint64_t address) const {
    const auto place =
        std::ranges::find_if(free_places_, [&](uint64_t free) { return is_within_reach(free, address); });
    return place == free_places_.end() ? std::nullopt : std::optional(*place);
}

// The heap grows into the hole above a program, and a stack into the one below itself. So this takes the top of the
// nearest hole below the code.
std::optional<uint64_t> PatchedCode::hole_near(int tid, uint64_t address) {
    constexpr uint64_t lowest_address = 1 << 16;
    const ProcFile maps(tid, "maps");
    std::optional<uint64_t> page;
    uint64_t taken_until = lowest_address;
    for (std::string_view rest = maps.text(); const auto region = take_region(rest);) {
        if (region->start <= address && region->start > taken_until)
            page = region->start - page_size;
        taken_until = std::max(taken_until, region->end);
    }
    return page && is_within_reach(*page, address) ? page : std::nullopt;
}

void PatchedCode::add_page(uint64_t page) {
    for (uint64_t place = page; place < page + page_size; place += Stub::size)
        free_places_.push_back(place);
}

// After each step the program is whole, so a failure needs no repair.
bool PatchedCode::apply(int tid, const Stub& stub) {
    if (!write_code(tid, stub.address, stub))
        return false;
    std::erase(free_places_, stub.address);
    const bool has_jump = write_code(tid, stub.site.jump, stub.jump());
    patches_.push_back({stub, has_jump});
    return has_jump && (!stub.site.uses_padding() || write_code(tid, stub.site.address, stub.short_jump()));
}

// A thread may be stopped in the padding. Its jump therefore stays, and leads to a stub that then only traps.
bool PatchedCode::undo_all(int tid) {
    for (auto& [stub, is_live] : patches_) {
        if (is_live && is_in_place(tid, stub) &&
            !(stub.site.uses_padding() ? write_code(tid, stub.site.address, system_call)
                                       : write_code(tid, stub.site.jump, stub.site.replaced)))
            return false;
        is_live = false;
    }
    return true;
}

bool PatchedCode::has_site_in(uint64_t start, uint64_t size) const {
    return std::ranges::any_of(patches_, [&](const Patch& patch) {
        return patch.is_live && page_overlaps(patch.stub.site.address, start, size);
    });
}

bool PatchedCode::has_stub_in(uint64_t start, uint64_t size) const {
    return std::ranges::any_of(patches_,
                               [&](const Patch& patch) { return page_overlaps(patch.stub.address, start, size); }) ||
           std::ranges::any_of(free_places_, [&](uint64_t place) { return page_overlaps(place, start, size); });
}

void PatchedCode::forget_sites_in(uint64_t start, uint64_t size) {
    for (auto& [stub, is_live] : patches_)
        is_live = is_live && !page_overlaps(stub.site.address, start, size);
}

} // namespace iogauge::trap
