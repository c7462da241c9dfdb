#include "library/loader/loaded_object.hpp"

#include "core/base/kernel.hpp"
#include "library/loader/libc.hpp"

#include <algorithm>
#include <cstring>
#include <sys/auxv.h>

// The linker defines this for the object that it is making.
extern "C" __attribute__((visibility("hidden"))) const Elf64_Ehdr __ehdr_start;

namespace iogauge {
namespace {

uint32_t sysv_hash(const char* name) {
    uint32_t hash = 0;
    for (; *name; ++name) {
        hash = (hash << 4) + static_cast<unsigned char>(*name);
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

template <class Consider>
void walk_gnu_chain(const uint32_t* table, const char* name, Consider consider) {
    const uint32_t bucket_count = table[0];
    const uint32_t first_symbol = table[1];
    const uint32_t* buckets = table + 4 + size_t{2} * table[2];
    const uint32_t* hashes = buckets + bucket_count;
    const uint32_t hash = gnu_hash(name);
    for (uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
        const uint32_t entry = hashes[index - first_symbol];
        if ((entry | 1) == (hash | 1))
            consider(index);
        if (entry & 1)
            break;
    }
}

template <class Consider>
void walk_sysv_chain(const uint32_t* table, const char* name, Consider consider) {
    const uint32_t* buckets = table + 2;
    const uint32_t* chain = buckets + table[0];
    for (uint32_t index = buckets[sysv_hash(name) % table[0]]; index != 0; index = chain[index])
        consider(index);
}

// The loader relocates the dynamic section in place, unless it is read-only as the vDSO's is.
template <class T>
const T* table_at(uintptr_t value, uintptr_t base) {
    return reinterpret_cast<const T*>(value != 0 && value < base ? base + value : value);
}

} // namespace

template <class T>
const T* LoadedObject::dynamic_table(int64_t tag) const {
    return table_at<T>(dynamic_value(tag), base_);
}

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : base_(info.dlpi_addr), path_(info.dlpi_name), segments_(info.dlpi_phdr, info.dlpi_phnum) {
    for (const Elf64_Phdr& segment : segments_)
        if (segment.p_type == PT_DYNAMIC)
            dynamic_ = reinterpret_cast<const Elf64_Dyn*>(base_ + segment.p_vaddr);
    read_dynamic_section();
}

LoadedObject::LoadedObject(const link_map& map) : base_(map.l_addr), path_(map.l_name), dynamic_(map.l_ld) {
    read_dynamic_section();
}

void LoadedObject::read_dynamic_section() {
    for (const Elf64_Dyn* entry = dynamic_; entry && entry->d_tag != DT_NULL; ++entry) {
        const auto take = [&]<class T>(int64_t tag, const T*& table) {
            if (entry->d_tag == tag)
                table = table_at<T>(entry->d_un.d_val, base_);
        };
        take(DT_SYMTAB, symbols_);
        take(DT_STRTAB, strings_);
        take(DT_VERSYM, versions_);
        take(DT_GNU_HASH, gnu_hash_);
        take(DT_HASH, sysv_hash_);
    }
}

uintptr_t LoadedObject::dynamic_value(int64_t tag) const {
    for (const Elf64_Dyn* entry = dynamic_; entry && entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

std::string_view LoadedObject::file_name() const {
    std::string_view name = path_;
    name.remove_prefix(name.rfind('/') + 1);
    return name;
}

std::string_view LoadedObject::soname() const {
    const uintptr_t offset = dynamic_value(DT_SONAME);
    return offset != 0 ? strings_ + offset : file_name();
}

bool LoadedObject::needs(const LoadedObject& other) const {
    const std::string_view names[] = {other.soname(), other.file_name(), other.path_};
    for (const Elf64_Dyn* entry = dynamic_; entry && entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == DT_NEEDED && std::ranges::find(names, strings_ + entry->d_un.d_val) != std::end(names))
            return true;
    return false;
}

bool LoadedObject::needs_any(std::initializer_list<std::string_view> starts) const {
    for (const Elf64_Dyn* entry = dynamic_; entry && entry->d_tag != DT_NULL; ++entry)
        for (const std::string_view start : starts)
            if (entry->d_tag == DT_NEEDED && std::string_view(strings_ + entry->d_un.d_val).starts_with(start))
                return true;
    return false;
}

bool LoadedObject::mentions(std::string_view text) const {
    return strings_ && std::string_view(strings_, dynamic_value(DT_STRSZ)).find(text) != std::string_view::npos;
}

AddressRange LoadedObject::extent() const {
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type == PT_LOAD) {
            low = std::min(low, segment.p_vaddr);
            high = std::max(high, segment.p_vaddr + segment.p_memsz);
        }
    }
    return low < high ? AddressRange{base_ + low, high - low} : AddressRange{};
}

bool LoadedObject::is_own() const {
    return dynamic_ == _DYNAMIC;
}

bool LoadedObject::is_libc() const {
    return *this == libc::object();
}

AddressRange LoadedObject::read_only_after_relocation() const {
    const uintptr_t page_mask = ~(libc::page_size() - 1);
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type == PT_GNU_RELRO) {
            // The loader leaves a last, partial page writable.
            const uintptr_t start = base_ + segment.p_vaddr;
            const uintptr_t end = (start + segment.p_memsz) & page_mask;
            return {start, end > start ? end - start : 0};
        }
    }
    return {};
}

int LoadedObject::protection_at(const void* address) const {
    if (read_only_after_relocation().holds(address))
        return PROT_READ;
    for (const Elf64_Phdr& segment : segments_)
        if (segment.p_type == PT_LOAD && AddressRange{base_ + segment.p_vaddr, segment.p_memsz}.holds(address))
            return PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) | (segment.p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_NONE;
}

AddressRange LoadedObject::segment_part_holding(const void* address) const {
    const AddressRange relro = read_only_after_relocation();
    if (relro.holds(address))
        return relro;
    for (const Elf64_Phdr& segment : segments_) {
        const AddressRange whole{base_ + segment.p_vaddr, segment.p_filesz};
        if (segment.p_type != PT_LOAD || !whole.holds(address))
            continue;
        const uintptr_t start =
            whole.holds(reinterpret_cast<void*>(relro.start)) ? relro.start + relro.size : whole.start;
        return {start, whole.start + whole.size - start};
    }
    return {};
}

bool LoadedObject::may_define(uint32_t hash) const {
    if (!gnu_hash_ || gnu_hash_[0] == 0)
        return true;
    const auto* filter = reinterpret_cast<const uint64_t*>(gnu_hash_ + 4);
    const uint64_t word = filter[hash / 64 & (gnu_hash_[2] - 1)];
    return (word >> hash % 64 & word >> (hash >> gnu_hash_[3]) % 64 & 1) != 0;
}

const Elf64_Sym* LoadedObject::definition(const char* name) const {
    const Elf64_Sym* found = nullptr;
    const auto consider = [&](uint32_t index) {
        const Elf64_Sym& symbol = symbols_[index];
        if (symbol.st_shndx == SHN_UNDEF || std::strcmp(strings_ + symbol.st_name, name) != 0)
            return;
        if (!found || !versions_ || !(versions_[index] & old_version))
            found = &symbol;
    };
    if (gnu_hash_ && gnu_hash_[0] != 0)
        walk_gnu_chain(gnu_hash_, name, consider);
    else if (sysv_hash_ && sysv_hash_[0] != 0)
        walk_sysv_chain(sysv_hash_, name, consider);
    return found;
}

void* LoadedObject::address_of(const char* name) const {
    const Elf64_Sym* symbol = definition(name);
    if (!symbol)
        return nullptr;
    void* address = reinterpret_cast<void*>(base_ + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return reinterpret_cast<void* (*)(unsigned long)>(address)(libc::auxiliary_value(AT_HWCAP));
    return address;
}

std::span<const Elf64_Sym> LoadedObject::definitions() const {
    // The table lists them bucket by bucket, and the lowest bit of a hash ends its bucket's chain.
    const uint32_t first = gnu_hash_[1];
    const std::span buckets(gnu_hash_ + 4 + size_t{2} * gnu_hash_[2], gnu_hash_[0]);
    const uint32_t* hashes = buckets.data() + buckets.size();
    uint32_t last = std::ranges::max(buckets);
    while ((hashes[last - first] & 1) == 0)
        ++last;
    return {symbols_ + first, last + 1 - first};
}

const uint16_t* LoadedObject::version_of(const Elf64_Sym& symbol) const {
    return versions_ ? versions_ + (&symbol - symbols_) : nullptr;
}

bool LoadedObject::has_default_definition(const char* name) const {
    const Elf64_Sym* symbol = definition(name);
    return symbol && (!versions_ || (*version_of(*symbol) & old_version) == 0);
}

std::span<const Elf64_Rela> LoadedObject::relocations(int64_t table_tag, int64_t size_tag) const {
    return {dynamic_table<Elf64_Rela>(table_tag), dynamic_value(size_tag) / sizeof(Elf64_Rela)};
}

std::span<const Elf64_Rela> LoadedObject::data_relocations() const {
    const auto all = relocations(DT_RELA, DT_RELASZ);
    return all.subspan(std::min(dynamic_value(DT_RELACOUNT), all.size()));
}

bool LoadedObject::is_weak_reference(const Elf64_Rela& relocation) const {
    const Elf64_Sym& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
    return ELF64_ST_BIND(symbol.st_info) == STB_WEAK && symbol.st_shndx == SHN_UNDEF;
}

const char* LoadedObject::symbol_name(const Elf64_Rela& relocation) const {
    return strings_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name;
}

LoadedObject own_object() {
    dl_phdr_info own{};
    own.dlpi_addr = reinterpret_cast<uintptr_t>(&__ehdr_start);
    own.dlpi_name = "";
    own.dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(own.dlpi_addr + __ehdr_start.e_phoff);
    own.dlpi_phnum = __ehdr_start.e_phnum;
    return LoadedObject(own);
}

const char* own_path() {
    const link_map* map = libc::first_object();
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map ? map->l_name : "";
}

bool protect(AddressRange range, int protection) {
    const uintptr_t first_page = range.start & ~(libc::page_size() - 1);
    return kernel::call(SYS_mprotect, first_page, range.start + range.size - first_page, protection) == 0;
}

} // namespace iogauge
