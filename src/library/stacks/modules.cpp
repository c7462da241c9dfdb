#include "library/stacks/modules.hpp"

#include "core/base/kernel.hpp"
#include "core/base/text.hpp"
#include "library/loader/libc.hpp"

#include <sys/auxv.h>

namespace iogauge::stacks {
namespace {

using recording::ModuleRecord;

// glibc's dl_find_object, which headers before 2.35 lack.
struct FoundObject {
    uint64_t flags;
    uintptr_t start;
    uintptr_t end;
    const link_map* map;
    uint64_t rest[8];
};
using FindObject = int(const void* address, FoundObject* result);

constinit FindObject* find_object = nullptr;
constinit dl_phdr_info program{};

std::span<const Elf64_Phdr> segments_of(const dl_phdr_info& module) {
    return {module.dlpi_phdr, module.dlpi_phnum};
}

bool holds(const dl_phdr_info& module, const void* address) {
    const auto segments = segments_of(module);
    return std::any_of(segments.begin(), segments.end(), [&](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD &&
               AddressRange{module.dlpi_addr + segment.p_vaddr, segment.p_memsz}.holds(address);
    });
}

// For glibc before 2.35.
std::optional<dl_phdr_info> search_loaders_list(const void* address) {
    struct Search {
        const void* address;
        std::optional<dl_phdr_info> found;
    } search{address, std::nullopt};
    iterate_objects(
        [](dl_phdr_info* module, size_t, void* state) {
            auto& [wanted, found] = *static_cast<Search*>(state);
            if (holds(*module, wanted))
                found = *module;
            return found ? 1 : 0;
        },
        &search);
    return search.found;
}

void copy_build_id(const dl_phdr_info& module, ModuleRecord& record) {
    for (const Elf64_Phdr& segment : segments_of(module)) {
        const auto* notes = reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);
        if (segment.p_type != PT_NOTE || !holds(module, notes))
            continue;
        const uint64_t alignment = segment.p_align == 8 ? 8 : 4;
        const auto padded = [=](uint64_t size) { return (size + alignment - 1) / alignment * alignment; };
        for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= segment.p_memsz;) {
            const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(notes + at);
            const char* owner = notes + at + sizeof note;
            const uint64_t value = padded(at + sizeof note + note.n_namesz);
            if (value + note.n_descsz <= segment.p_memsz && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
                std::memcmp(owner, "GNU", 4) == 0 && note.n_descsz <= sizeof record.build_id) {
                record.build_id_size = note.n_descsz;
                std::memcpy(record.build_id, notes + value, note.n_descsz);
                return;
            }
            at = padded(value + note.n_descsz);
        }
    }
}

void append_hexadecimal(TextBuilder& text, uint64_t number) {
    for (int shift = (static_cast<int>(std::bit_width(number | 1)) - 1) / 4 * 4; shift >= 0; shift -= 4)
        text << std::string_view(&"0123456789abcdef"[number >> shift & 15], 1);
}

// The loader's path may be relative to a directory that the program has since left, so the kernel's path is preferred.
// The kernel appends " (deleted)" if the file has been removed or replaced.
void find_path(const dl_phdr_info& module, std::span<char> path) {
    const uintptr_t page = libc::page_size();
    const auto segments = segments_of(module);
    const auto first = std::find_if(segments.begin(), segments.end(),
                                    [](const Elf64_Phdr& segment) { return segment.p_type == PT_LOAD; });
    const uintptr_t start = module.dlpi_addr + first->p_vaddr;
    char link[64];
    TextBuilder text(link);
    append_hexadecimal(text << "/proc/self/map_files/", start / page * page);
    append_hexadecimal(text << "-", (start + first->p_filesz + page - 1) / page * page);
    const bool is_program = module.dlpi_phdr == program.dlpi_phdr;
    if (!runtime::read_link(link, path) && !(is_program && runtime::read_link("/proc/self/exe", path)))
        TextBuilder(path) << (is_program ? reinterpret_cast<const char*>(libc::auxiliary_value(AT_EXECFN))
                                         : module.dlpi_name);
}

uint32_t number_of(const dl_phdr_info& module, runtime::Process& process, runtime::CallSiteTable& table,
                   std::span<char> path) {
    ModuleRecord record;
    copy_build_id(module, record);
    if (record.build_id_size == 0) {
        find_path(module, path);
        runtime::note_file_version(record, path.data());
    }
    const uint64_t key = runtime::hash_text(runtime::version_of(record), module.dlpi_name);
    if (const uint32_t known = table.find_module(key))
        return known;
    if (record.build_id_size != 0)
        find_path(module, path);
    const AddressRange extent = LoadedObject(module).extent();
    record.start = extent.start;
    record.end = extent.start + extent.size;
    return table.add_module(process, key, record, path.data());
}

} // namespace

void prepare_module_lookup() {
    find_object = reinterpret_cast<FindObject*>(find_symbol("_dl_find_object"));
    program = *describe_object(*libc::first_object(), 0);
}

std::optional<dl_phdr_info> module_holding(const void* address) {
    if (holds(program, address))
        return program;
    std::optional<dl_phdr_info> module;
    if (!find_object) {
        module = search_loaders_list(address);
    } else if (FoundObject found{}; find_object(address, &found) == 0) {
        module = describe_object(*found.map, found.start);
        // For an object with gaps between its segments, `found.start` may be the start of a later segment.
        if (!module)
            module = describe_object(*found.map, found.map->l_addr);
    }
    return module && holds(*module, address) ? module : std::nullopt;
}

recording::Frame frame_of(const void* return_address, runtime::Process& process, runtime::CallSiteTable& table,
                          std::span<char> scratch) {
    // A call may be the last instruction of its module.
    const auto module = module_holding(static_cast<const char*>(return_address) - 1);
    const uint32_t number = module ? number_of(*module, process, table, scratch) : 0;
    return {reinterpret_cast<uintptr_t>(return_address) - (number != 0 ? module->dlpi_addr : 0), number};
}

} // namespace iogauge::stacks
