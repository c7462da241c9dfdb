// Walks a stopped thread's stack with libdw, from the modules' own tables or else by frame pointers.
#include "trap/arch_registers.hpp"
#include "trap/remote.hpp"

#include <cstring>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unordered_map>

namespace iogauge::stacks {
namespace {

using recording::Frame;

constexpr size_t most_frames_in_libc = 24;

// Turns a path as the traced process sees it, possibly inside a container, into one that the tracer can open.
std::string path_from_outside(int tid, std::string_view path) {
    return fmt::format("/proc/{}/root{}", tid, path);
}

class Walker final : public RemoteWalker {
public:
    Walker(runtime::Process& process, runtime::CallSiteTable& table) : process_(process), table_(table) {}

    bool open(int tid) {
        // Separate debug files are never looked up, so that libdw does not contact a debuginfod server.
        static constexpr Dwfl_Callbacks files{.find_elf = open_module,
                                              .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr,
                                                                   const char*, const char*, GElf_Word,
                                                                   char**) { return -1; },
                                              .section_address = nullptr,
                                              .debuginfo_path = nullptr};
        static constexpr Dwfl_Thread_Callbacks threads{
            .next_thread = [](Dwfl*, void*, void**) { return 0; },
            .get_thread =
                [](Dwfl*, pid_t, void* self, void** argument) {
                    *argument = self;
                    return true;
                },
            .memory_read = [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word,
                              void* self) { return static_cast<Walker*>(self)->read(address, *word); },
            .set_initial_registers = set_registers,
            .detach = nullptr,
            .thread_detach = nullptr};
        tid_ = tid;
        session_.reset(dwfl_begin(&files));
        if (!session_ || dwfl_linux_proc_report(session_.get(), tid) != 0 ||
            dwfl_report_end(session_.get(), nullptr, nullptr) != 0)
            return false;
        const auto adopt = [](Dwfl_Module*, void** owner, const char*, Dwarf_Addr, void* self) -> int {
            *owner = self;
            return DWARF_CB_OK;
        };
        dwfl_getmodules(session_.get(), adopt, this, 0);
        return dwfl_attach_state(session_.get(), nullptr, process_.store.header().pid, &threads, this);
    }

    std::vector<Frame> walk(int tid, size_t depth) override {
        tid_ = tid;
        depth_ = depth;
        in_libc_ = 0;
        window_address_ = 0;
        dwfl_getthread_frames(
            session_.get(), tid, [](Dwfl_Frame* frame, void* self) { return static_cast<Walker*>(self)->take(frame); },
            this);
        return std::exchange(frames_, {});
    }

private:
    struct Module {
        uint32_t number = 0;
        Dwarf_Addr bias = 0;
        bool is_libc = false;
    };

    // The file is closed again at once, because a job with thousands of processes would exhaust the tracer's
    // descriptors.
    static int open_module(Dwfl_Module* module, void** owner, const char* name, Dwarf_Addr start, char** file_name,
                           Elf** elf) {
        const std::string path = path_from_outside(static_cast<Walker*>(*owner)->tid_, name);
        struct stat status {};
        if (name[0] != '/' || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
            return dwfl_linux_proc_find_elf(module, owner, name, start, file_name, elf); // reads its memory
        if (const int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC); fd >= 0) {
            *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, nullptr);
            elf_cntl(*elf, ELF_C_FDREAD);
            close(fd);
        }
        return -1;
    }

    static bool set_registers(Dwfl_Thread* thread, void* self) {
        const auto registers = arch::Registers::of(static_cast<Walker*>(self)->tid_);
        if (!registers)
            return false;
        const std::vector<Dwarf_Word> values = registers->in_dwarf_order();
        if (!dwfl_thread_state_registers(thread, 0, values.size(), values.data()))
            return false;
        dwfl_thread_state_register_pc(thread, registers->program_counter());
        return true;
    }

    bool read(Dwarf_Addr address, Dwarf_Word& word) {
        if (window_address_ == 0 || address < window_address_ ||
            address - window_address_ > sizeof window_ - sizeof word) {
            // A read that ends in an unmapped page still gives what lies before it.
            const iovec local{window_, sizeof window_};
            const iovec remote{reinterpret_cast<void*>(address), sizeof window_};
            window_size_ = process_vm_readv(tid_, &local, 1, &remote, 1, 0);
            window_address_ = address;
        }
        if (static_cast<ssize_t>(address - window_address_ + sizeof word) > window_size_)
            return false;
        std::memcpy(&word, window_ + (address - window_address_), sizeof word);
        return true;
    }

    Module describe(Dwfl_Module* module) {
        recording::ModuleRecord record;
        const std::string_view path =
            dwfl_module_info(module, nullptr, &record.start, &record.end, nullptr, nullptr, nullptr, nullptr);
        Module described{.is_libc = path.find("/libc.so.") != path.npos || path.find("/libc-2.") != path.npos ||
                                    path.find("/libpthread") != path.npos};
        if (!dwfl_module_getelf(module, &described.bias))
            return {};
        const unsigned char* build_id = nullptr;
        GElf_Addr unused = 0;
        const int size = dwfl_module_build_id(module, &build_id, &unused);
        if (size > 0 && static_cast<size_t>(size) <= sizeof record.build_id)
            std::memcpy(record.build_id, build_id, record.build_id_size = size);
        else
            runtime::note_file_version(record, path_from_outside(tid_, path).c_str());
        const uint64_t key = runtime::hash_text(runtime::version_of(record), path);
        described.number = table_.find_module(key);
        if (described.number == 0)
            described.number = table_.add_module(process_, key, record, path);
        return described.number != 0 ? described : Module{};
    }

    int take(Dwfl_Frame* frame) {
        Dwarf_Addr address = 0;
        if (!dwfl_frame_pc(frame, &address, nullptr))
            return DWARF_CB_ABORT;
        Module module;
        if (Dwfl_Module* holder = dwfl_addrmodule(session_.get(), address - 1)) {
            const auto [known, is_new] = modules_.try_emplace(holder);
            module = is_new ? known->second = describe(holder) : known->second;
        }
        if (module.is_libc && in_libc_ == frames_.size() && in_libc_ < most_frames_in_libc)
            ++in_libc_;
        frames_.push_back({address - module.bias, module.number});
        return frames_.size() < in_libc_ + depth_ ? DWARF_CB_OK : DWARF_CB_ABORT;
    }

    runtime::Process& process_;
    runtime::CallSiteTable& table_;
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, dwfl_end};
    std::unordered_map<Dwfl_Module*, Module> modules_;

    int tid_ = 0;
    size_t depth_ = 0;
    size_t in_libc_ = 0;
    std::vector<Frame> frames_;
    Dwarf_Addr window_address_ = 0;
    ssize_t window_size_ = 0;
    char window_[4096] = {};
};

} // namespace

bool can_walk_remote_stacks() {
    return true;
}

std::unique_ptr<RemoteWalker> make_remote_walker(int tid, runtime::Process& process, runtime::CallSiteTable& table) {
    auto walker = std::make_unique<Walker>(process, table);
    return walker->open(tid) ? std::move(walker) : nullptr;
}

} // namespace iogauge::stacks
