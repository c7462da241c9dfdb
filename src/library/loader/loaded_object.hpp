// The program and its shared libraries, as the loader mapped them.
// Symbols are looked up here, not with dlsym, which allocates when it fails and wipes the program's dlerror().
#pragma once

#include <cstdint>
#include <link.h>
#include <optional>
#include <span>
#include <string_view>

namespace iogauge {

struct AddressRange {
    uintptr_t start = 0;
    uintptr_t size = 0;

    [[nodiscard]] bool holds(const void* address) const { return reinterpret_cast<uintptr_t>(address) - start < size; }
};

constexpr uint32_t gnu_hash(const char* name) {
    uint32_t hash = 5381;
    for (; *name; ++name)
        hash = hash * 33 + static_cast<unsigned char>(*name);
    return hash;
}

class LoadedObject {
public:
    explicit LoadedObject(const dl_phdr_info& info);
    // An object made this way supports symbol lookups, but has no segment information.
    explicit LoadedObject(const link_map& map);

    [[nodiscard]] uintptr_t base() const { return base_; }
    [[nodiscard]] const char* path() const { return path_; }
    [[nodiscard]] std::string_view file_name() const;
    [[nodiscard]] std::string_view soname() const;
    // Whether it names `other` among the libraries that it needs.
    [[nodiscard]] bool needs(const LoadedObject& other) const;
    // Whether the name of a library that it needs starts with one of these.
    [[nodiscard]] bool needs_any(std::initializer_list<std::string_view> starts) const;
    // Whether the text is among the names of its symbols, defined or not. This reads them all.
    [[nodiscard]] bool mentions(std::string_view text) const;
    [[nodiscard]] AddressRange extent() const;
    // Whether its initialisation begins with the usual code, which calls __gmon_start__.
    [[nodiscard]] bool has_start_files() const { return dynamic_value(DT_INIT) != 0; }
    [[nodiscard]] bool has_auxiliary_filter() const { return dynamic_value(DT_AUXILIARY) != 0; }

    // The PROT_ flags of the page at `address`, now that relocation is over.
    [[nodiscard]] int protection_at(const void* address) const;
    // Returns the part of the segment around `address` that has the same protection, or an empty range if the object
    // does not hold the address.
    [[nodiscard]] AddressRange segment_part_holding(const void* address) const;

    // The default version of a symbol that this object defines, else an older version, else null.
    [[nodiscard]] const Elf64_Sym* definition(const char* name) const;
    [[nodiscard]] void* address_of(const char* name) const;
    // All symbols that it defines. Only for an object with a GNU hash table.
    [[nodiscard]] std::span<const Elf64_Sym> definitions() const;
    [[nodiscard]] const char* name_of(const Elf64_Sym& symbol) const { return strings_ + symbol.st_name; }
    // The symbol's entry in the table of versions, or null if the object has no such table.
    [[nodiscard]] const uint16_t* version_of(const Elf64_Sym& symbol) const;
    // Whether dlsym would find the symbol, which it does not if there is only an old version.
    [[nodiscard]] bool has_default_definition(const char* name) const;
    // False only if it defines no name with this `gnu_hash`. Reads a single word.
    [[nodiscard]] bool may_define(uint32_t hash) const;
    // Whether this object is the one that contains iogauge's own code.
    [[nodiscard]] bool is_own() const;
    [[nodiscard]] bool is_libc() const;
    [[nodiscard]] bool operator==(const LoadedObject& other) const { return dynamic_ == other.dynamic_; }

    // Leaves out the relative relocations at the front of the table, which are the majority and name no symbol.
    [[nodiscard]] std::span<const Elf64_Rela> data_relocations() const;
    [[nodiscard]] std::span<const Elf64_Rela> call_relocations() const { return relocations(DT_JMPREL, DT_PLTRELSZ); }
    [[nodiscard]] const char* symbol_name(const Elf64_Rela& relocation) const;
    [[nodiscard]] bool is_weak_reference(const Elf64_Rela& relocation) const;

    // The bit that marks a non-default version in an entry of the version table.
    static constexpr uint16_t old_version = 0x8000;

private:
    void read_dynamic_section();
    [[nodiscard]] AddressRange read_only_after_relocation() const;
    [[nodiscard]] uintptr_t dynamic_value(int64_t tag) const;
    template <class T>
    const T* dynamic_table(int64_t tag) const;
    [[nodiscard]] std::span<const Elf64_Rela> relocations(int64_t table_tag, int64_t size_tag) const;

    uintptr_t base_;
    const char* path_;
    std::span<const Elf64_Phdr> segments_;
    const Elf64_Dyn* dynamic_ = nullptr;
    const Elf64_Sym* symbols_ = nullptr;
    const char* strings_ = nullptr;
    const uint16_t* versions_ = nullptr;
    const uint32_t* gnu_hash_ = nullptr;
    const uint32_t* sysv_hash_ = nullptr;
};

// In a forked child or at exit, the lock on the loader's list may be held by a thread that will never release it. While
// `is_safe` is false, the functions below therefore read the list without the lock.
void take_loader_lock_only_while(const bool& is_safe);

// As dl_iterate_phdr.
void iterate_objects(int (*visit)(dl_phdr_info*, size_t, void*), void* data);

// Empty unless the object's file begins at `start`. Takes no lock.
std::optional<dl_phdr_info> describe_object(const link_map& map, uintptr_t start);

// Visits the objects in load order, which is the order of symbol lookup.
template <class Visit>
void for_each_loaded_object(Visit visit) {
    iterate_objects(
        [](dl_phdr_info* info, size_t, void* visitor) {
            (*static_cast<Visit*>(visitor))(LoadedObject(*info));
            return 0;
        },
        &visit);
}

// The object that this code is part of.
LoadedObject own_object();
// Returns this library's path as it was given to the loader, which may be relative.
const char* own_path();
std::optional<LoadedObject> object_holding(const void* address);

// How many objects the loader has mapped so far, unloaded ones included. Without the loader's lock, this misses one
// that was loaded and unloaded between two calls.
uint64_t objects_loaded();

// The first definition of `name` in load order, or null.
void* find_symbol(const char* name);
// The first one after this library's own. Unlike dlsym, this also sees libraries that were loaded with RTLD_LOCAL. If
// this library comes `too_late`, calls arrive by rebinding, so it is the first one in any other object.
void* definition_after_own(const char* name, bool too_late = false);

// Sets the protection of the pages that hold `range`.
bool protect(AddressRange range, int protection);

} // namespace iogauge
