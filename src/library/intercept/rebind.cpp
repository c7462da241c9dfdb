#include "library/intercept/rebind.hpp"

#include "library/loader/got.hpp"
#include "library/loader/libc.hpp"

#include <algorithm>
#include <cstring>

namespace iogauge::intercept {
namespace {

// Visits each GOT entry or pointer in `object` that the loader fills with the address of a named symbol.
template <class Visit>
void for_each_got_entry(const LoadedObject& object, Visit visit) {
    for (const auto relocations : {object.call_relocations(), object.data_relocations()}) {
        for (const Elf64_Rela& relocation : relocations) {
            const uint32_t type = ELF64_R_TYPE(relocation.r_info);
            const bool is_call = type == arch::jump_slot_relocation;
            if ((is_call || type == arch::got_relocation || type == arch::pointer_relocation) &&
                relocation.r_offset % alignof(void*) == 0)
                visit(object.symbol_name(relocation),
                      *reinterpret_cast<uintptr_t*>(object.base() + relocation.r_offset), is_call);
        }
    }
}

// Libraries that are loaded later, lazy binding and dlsym all read libc's symbol table. Another library's definitions
// are left alone: it may look up its own next function there, and would then call itself through the wrapper.
bool redirect_definitions(const LoadedObject& libc, const LoadedObject& own, std::span<const char* const> names,
                          std::span<void* const> targets) {
    bool complete = true;
    for (size_t index = 0; index < names.size(); ++index) {
        const Elf64_Sym* symbol = libc.definition(names[index]);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && libc.address_of(names[index]) == targets[index])
            complete &= overwrite(libc, symbol->st_value,
                                  reinterpret_cast<uintptr_t>(own.address_of(names[index])) - libc.base());
    }
    return complete;
}

bool redirect_got_entries(const LoadedObject& object, const LoadedObject& own, std::span<const char* const> names,
                          std::span<void* const> targets) {
    bool complete = true;
    for_each_got_entry(object, [&](const char* name, const uintptr_t& got_entry, bool is_call) {
        const auto found = std::lower_bound(names.begin(), names.end(), name,
                                            [](const char* a, const char* b) { return std::strcmp(a, b) < 0; });
        if (found == names.end() || std::strcmp(*found, name) != 0 || object.definition(name))
            return;
        const void* target = targets[found - names.begin()];
        const auto* bound = reinterpret_cast<const void*>(got_entry);
        const bool still_lazy = is_call && object.extent().holds(bound);
        if (target && (bound == target || still_lazy))
            complete &= overwrite(object, got_entry, reinterpret_cast<uintptr_t>(own.address_of(name)));
    });
    return complete;
}

} // namespace

bool rebinding_works() {
    // As a self-test, this library's GOT entry for a function that it imports must match the symbol tables.
    const LoadedObject own = own_object();
    const auto expected = reinterpret_cast<uintptr_t>(find_symbol("__errno_location"));
    bool agrees = false;
    if (expected != 0 && own.address_of("read"))
        for_each_got_entry(own, [&](const char* name, uintptr_t got_entry, bool) {
            agrees = agrees || (std::strcmp(name, "__errno_location") == 0 && got_entry == expected);
        });
    return agrees;
}

bool rebind(std::span<const char* const> names, std::span<void* const> targets) {
    if (!rebinding_works())
        return false;
    libc::remember_dlsym();
    const LoadedObject own = own_object();
    bool complete = true;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (object.is_libc())
            complete &= redirect_definitions(object, own, names, targets);
        else if (!object.is_own() && !object.definition("_rtld_global"))
            complete &= redirect_got_entries(object, own, names, targets);
    });
    return complete;
}

void unbind_weak_references(const LoadedObject& object, bool (*is_absent)(const char* name, const LoadedObject& user)) {
    const AddressRange own = own_object().extent();
    for (const Elf64_Rela& relocation : object.data_relocations()) {
        const uint32_t type = ELF64_R_TYPE(relocation.r_info);
        if ((type != arch::got_relocation && type != arch::pointer_relocation) ||
            relocation.r_offset % alignof(void*) != 0)
            continue;
        const auto& got_entry = *reinterpret_cast<const uintptr_t*>(object.base() + relocation.r_offset);
        if (own.holds(reinterpret_cast<const void*>(got_entry)) && object.is_weak_reference(relocation) &&
            is_absent(object.symbol_name(relocation), object) && rebinding_works())
            overwrite(object, got_entry, 0);
    }
}

} // namespace iogauge::intercept
