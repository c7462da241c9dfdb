// Redirects calls to the wrappers when this library was loaded after the one that defines the functions, as when
// libpapi comes from dlopen or through another library. This rewrites the loader's tables after a self-test;
// IOGAUGE_REBIND=0 turns it off.
#pragma once

#include "core/base/arch.hpp"
#include "library/loader/loaded_object.hpp"

#include <span>

namespace iogauge::intercept {

// Runs the self-test without changing any table.
bool rebinding_works();

// Visits the GOT entries through which `object` reaches named functions. Pointers in its own data are left out.
template <class Visit>
void for_each_function_entry(const LoadedObject& object, Visit visit) {
    for (const auto relocations : {object.call_relocations(), object.data_relocations()})
        for (const Elf64_Rela& relocation : relocations)
            if (const uint32_t type = ELF64_R_TYPE(relocation.r_info);
                type == arch::jump_slot_relocation || type == arch::got_relocation)
                visit(object, object.symbol_name(relocation),
                      *reinterpret_cast<uintptr_t*>(object.base() + relocation.r_offset),
                      type == arch::jump_slot_relocation);
}

// Changes one of the object's words, even if it is read-only. False if that failed.
bool overwrite(const LoadedObject& object, const uintptr_t& word, uintptr_t value);

// `names` are sorted, and `targets` holds the function that each one's wrapper calls, or null to leave it alone.
// Returns false if some call could not be redirected.
bool rebind(std::span<const char* const> names, std::span<void* const> targets);

// Sets to null each weak reference of `object` that the loader bound to this library, if `is_absent` returns true for
// its name.
void unbind_weak_references(const LoadedObject& object, bool (*is_absent)(const char* name, const LoadedObject& user));

} // namespace iogauge::intercept
