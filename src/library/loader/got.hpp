// Finding and changing the GOT entries through which a loaded object calls functions of other objects.
#pragma once

#include "core/base/arch.hpp"
#include "library/loader/loaded_object.hpp"

namespace iogauge {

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

} // namespace iogauge
