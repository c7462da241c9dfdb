// The loader's list of objects, read with its lock where that is safe and without it elsewhere.
#include "core/base/kernel.hpp"
#include "library/loader/libc.hpp"

#include <algorithm>
#include <cstring>
#include <sys/auxv.h>

namespace iogauge {
namespace {

constinit const bool* lock_is_safe = nullptr;
constinit uint64_t ever_loaded = 0;
constinit uint64_t last_list_length = 0;

bool may_take_lock() {
    return !lock_is_safe || load(*lock_is_safe);
}

dl_phdr_info describe_program(const link_map& map) {
    dl_phdr_info program{};
    program.dlpi_addr = map.l_addr;
    program.dlpi_name = map.l_name;
    program.dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(libc::auxiliary_value(AT_PHDR));
    program.dlpi_phnum = libc::auxiliary_value(AT_PHNUM);
    return program;
}

uint64_t count_without_lock() {
    // Another thread may be unloading an object, so an entry may hold garbage unless the process is single-threaded.
    static constinit void* known = nullptr;
    if (!load(known))
        store(known, libc::object().address_of("__libc_single_threaded"));
    const bool is_alone = known && *static_cast<const char*>(known) != 0;
    constexpr uint64_t most_objects = 1 << 16;
    kernel::Readability memory;
    uint64_t length = 0;
    for (const link_map* map = libc::first_object();
         map && length < most_objects && (is_alone || memory.holds(map, sizeof *map)); map = map->l_next)
        ++length;
    return length;
}

} // namespace

void take_loader_lock_only_while(const bool& is_safe) {
    lock_is_safe = &is_safe;
}

std::optional<dl_phdr_info> describe_object(const link_map& map, uintptr_t start) {
    if (&map == libc::first_object())
        return describe_program(map);
    kernel::Readability memory;
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(start);
    if (!memory.holds(header, sizeof *header) || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return std::nullopt;
    dl_phdr_info object{};
    object.dlpi_addr = map.l_addr;
    object.dlpi_name = map.l_name;
    object.dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(start + header->e_phoff);
    object.dlpi_phnum = header->e_phnum;
    const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
    if (!memory.holds(segments.data(), segments.size_bytes()))
        return std::nullopt;
    for (const Elf64_Phdr& segment : segments)
        if (segment.p_type == PT_DYNAMIC && map.l_addr + segment.p_vaddr == reinterpret_cast<uintptr_t>(map.l_ld))
            return object;
    return std::nullopt;
}

void iterate_objects(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
    if (may_take_lock()) {
        IOGAUGE_LIBC(dl_iterate_phdr)(visit, data);
        return;
    }
    for (const link_map* map = libc::first_object(); map; map = map->l_next)
        if (auto object = describe_object(*map, map->l_addr); object && visit(&*object, sizeof *object, data) != 0)
            return;
}

uint64_t objects_loaded() {
    if (!may_take_lock()) {
        const uint64_t length = count_without_lock();
        if (const uint64_t before = exchange(last_list_length, length); length > before)
            fetch_add(ever_loaded, length - before);
        return load(ever_loaded);
    }
    iterate_objects(
        [](dl_phdr_info* info, size_t, void*) {
            // Every thread may get here at each MPI call, so the shared variables are written only when they change.
            if (const uint64_t length = info->dlpi_adds - info->dlpi_subs; load(last_list_length) != length)
                store(last_list_length, length);
            raise_shared(ever_loaded, info->dlpi_adds);
            return 1;
        },
        nullptr);
    return load(ever_loaded);
}

std::optional<LoadedObject> object_holding(const void* address) {
    std::optional<LoadedObject> holder;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (object.extent().holds(address))
            holder = object;
    });
    return holder;
}

void* definition_after_own(const char* name, bool too_late) {
    bool eligible = too_late;
    void* address = nullptr;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (object.is_own())
            eligible = true;
        else if (eligible && !address)
            address = object.address_of(name);
    });
    return address;
}

void* find_symbol(const char* name) {
    void* address = nullptr;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (!address)
            address = object.address_of(name);
    });
    return address;
}

} // namespace iogauge
