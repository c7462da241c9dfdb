// This file avoids libdw's higher-level interface, libdwfl, because libdwfl would ask debuginfod servers for files.
#include "command/analysis/sites/module_file.hpp"

#include "command/analysis/sites/debug_information.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

namespace iogauge::analysis {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view system_debug_folder = "/usr/lib/debug";

struct ElfFile {
    std::unique_ptr<Elf, decltype(&elf_end)> elf{nullptr, elf_end};
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{nullptr, dwarf_end};
};

std::span<const uint8_t> build_id_of(const recording::ModuleRecord& module) {
    return {module.build_id, std::min<size_t>(module.build_id_size, sizeof module.build_id)};
}

bool is_same(Elf* elf, const struct stat& status, const recording::ModuleRecord& module) {
    const auto wanted = build_id_of(module);
    if (wanted.empty())
        return module.file_size == static_cast<uint64_t>(status.st_size) &&
               module.modified_ns == status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
    const void* found = nullptr;
    return dwelf_elf_gnu_build_id(elf, &found) == static_cast<ssize_t>(wanted.size()) &&
           std::equal(wanted.begin(), wanted.end(), static_cast<const uint8_t*>(found));
}

// Opens the file only if it matches the recorded module, and leaves no descriptor open. The path comes from a
// recording, so it may name anything, such as a FIFO or a device.
LineGap open_if_same(ElfFile& file, const fs::path& path, const recording::ModuleRecord& module) {
    struct stat status {};
    const bool is_regular = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size != 0;
    const int fd = is_regular ? open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return LineGap::file_unreadable;
    file.elf.reset(elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, nullptr));
    if (elf_kind(file.elf.get()) == ELF_K_ELF && fstat(fd, &status) == 0 && is_same(file.elf.get(), status, module)) {
        file.dwarf.reset(dwarf_begin_elf(file.elf.get(), DWARF_C_READ, nullptr));
        elf_cntl(file.elf.get(), ELF_C_FDREAD);
    } else {
        file.elf.reset();
    }
    close(fd);
    return file.elf ? LineGap::no_debug_information : LineGap::file_changed;
}

// Returns the paths at which debuggers look for a separate debug file. There are none without a build id, since only
// that id can show that a debug file matches the module.
std::vector<fs::path> debug_file_places(const fs::path& path, Elf* elf, std::span<const uint8_t> build_id) {
    if (build_id.empty())
        return {};
    std::vector<fs::path> places{fmt::format("{}/.build-id/{:02x}/{:02x}.debug", system_debug_folder, build_id[0],
                                             fmt::join(build_id.subspan(1), ""))};
    GElf_Word checksum = 0;
    const char* link = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : nullptr;
    const fs::path name = link ? link : path.filename().string() + ".debug";
    const fs::path folder = path.parent_path();
    for (const fs::path& place : {folder, folder / ".debug", system_debug_folder / folder.relative_path()})
        places.push_back(place / name);
    return places;
}

bool is_static_program(Elf* elf) {
    size_t segments = 0;
    elf_getphdrnum(elf, &segments);
    for (size_t index = 0; index < segments; ++index)
        if (GElf_Phdr segment; gelf_getphdr(elf, static_cast<int>(index), &segment) && segment.p_type == PT_INTERP)
            return false;
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_entry != 0;
}

class FoundModule final : public ModuleFile {
public:
    FoundModule(const fs::path& path, const recording::ModuleRecord& module) : ModuleFile(LineGap::none) {
        gap = open_if_same(binary_, path, module);
        if (!binary_.dwarf)
            for (const fs::path& place : debug_file_places(path, binary_.elf.get(), build_id_of(module)))
                if (!debug_.dwarf)
                    open_if_same(debug_, place, module);
        if (Dwarf* dwarf = binary_.dwarf ? binary_.dwarf.get() : debug_.dwarf.get()) {
            lines_.emplace(dwarf);
            gap = LineGap::no_debug_information;
        }
        for (Elf* elf : {binary_.elf.get(), debug_.elf.get()})
            if (elf)
                add_symbols(elf);
        if (binary_.elf)
            unwinding_tables_.reset(dwarf_getcfi_elf(binary_.elf.get()));
        holds_libc = binary_.elf && is_static_program(binary_.elf.get());
    }

    std::vector<SourceLine> lines_at(uint64_t address) override {
        return lines_ ? lines_->lines_at(address) : std::vector<SourceLine>{};
    }

    std::optional<Symbol> symbol_at(uint64_t address) override {
        auto function = functions_.upper_bound(address);
        if (function == functions_.begin())
            return std::nullopt;
        const auto& [start, found] = *--function;
        // A stripped file lacks most symbols, so the nearest is often another function's.
        if (address - start >= found.size)
            return std::nullopt;
        return Symbol{start, demangled(found.name.data())};
    }

    bool is_signal_return(uint64_t address) override {
        Dwarf_Frame* frame = nullptr;
        bool is_signal = false;
        if (unwinding_tables_ && dwarf_cfi_addrframe(unwinding_tables_.get(), address, &frame) == 0) {
            dwarf_frame_info(frame, nullptr, nullptr, &is_signal);
            std::free(frame);
        }
        return is_signal;
    }

private:
    struct Function {
        uint64_t size;
        std::string_view name;
    };

    void add_symbols(Elf* elf) {
        for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section));) {
            GElf_Shdr header;
            if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
                continue;
            Elf_Data* data = elf_getdata(section, nullptr);
            GElf_Sym symbol;
            for (int index = 0; gelf_getsym(data, index, &symbol); ++index) {
                const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
                if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                    continue;
                // Of several names, the shortest is usually the public one.
                const Function function{symbol.st_size, name};
                Function& known = functions_.try_emplace(symbol.st_value, function).first->second;
                if (function.name.size() < known.name.size())
                    known = function;
            }
        }
    }

    ElfFile binary_;
    ElfFile debug_;
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> unwinding_tables_{nullptr, dwarf_cfi_end};
    std::optional<DebugInformation> lines_;
    std::map<uint64_t, Function> functions_; // by start
};

} // namespace

std::unique_ptr<ModuleFile> open_module_file(const std::string& path, const recording::ModuleRecord& module) {
    elf_version(EV_CURRENT);
    return std::make_unique<FoundModule>(path, module);
}

} // namespace iogauge::analysis
