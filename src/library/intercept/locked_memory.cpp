#include "library/intercept/locked_memory.hpp"

#include "core/base/memory_map.hpp"
#include "core/base/proc.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/mpi.hpp"

#include <sys/resource.h>

namespace iogauge::intercept {
namespace {

using Ranges = MappedVector<AddressRange>;

// Lists the monitor's memory, rounded to whole pages and sorted by address.
void list_own_memory(Ranges& own) {
    const uintptr_t page = libc::page_size();
    const auto add = [&](const void* memory, size_t size) {
        const auto start = reinterpret_cast<uintptr_t>(memory);
        std::ignore = own.push_back({start / page * page, (start % page + size + page - 1) / page * page});
    };
    const AddressRange library = own_object().extent();
    add(reinterpret_cast<const void*>(library.start), library.size);
    monitor.process.store.for_each_mapping(add);
    monitor.process.descriptors.arena().for_each_block(add);
    runtime::mpi_arena.for_each_block(add);
    std::ranges::sort(own.items(), {}, &AddressRange::start);
}

// The process's mappings, less the monitor's.
void list_programs_memory(const Ranges& own, Ranges& programs) {
    const ProcFile maps(ProcFile::own_process, "maps");
    for (std::string_view rest = maps.text(); const auto region = take_region(rest);) {
        uintptr_t start = region->start;
        const uintptr_t end = region->end;
        for (const AddressRange& hole : own.items()) {
            if (hole.start >= end || hole.start + hole.size <= start)
                continue;
            if (hole.start > start)
                std::ignore = programs.push_back({start, hole.start - start});
            start = hole.start + hole.size;
        }
        if (start < end && region->name != "[vsyscall]")
            std::ignore = programs.push_back({start, end - start});
    }
}

// mlockall compares the whole address space, including the monitor's part, with the limit. If the program's part alone
// fits, this locks its mappings one by one.
bool lock_programs_memory(const Ranges& own, int flags) {
    constexpr int on_fault = 4; // MCL_ONFAULT, which older headers lack
    Ranges programs;
    list_programs_memory(own, programs);
    uint64_t size = 0;
    for (const AddressRange& range : programs.items())
        size += range.size;
    rlimit limit{};
    kernel::call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit);
    if (size == 0 || size > limit.rlim_cur || !kernel::may_call(SYS_mlock2))
        return false;
    for (const AddressRange& range : programs.items())
        kernel::call_for_program(SYS_mlock2, range.start, range.size, (flags & on_fault) != 0 ? 1 : 0);
    return (flags & MCL_FUTURE) == 0 || kernel::call_for_program(SYS_mlockall, flags & ~MCL_CURRENT) == 0;
}

} // namespace

int unlock_own_memory(int result, int flags, int errno_before) {
    if (result != 0 && errno != ENOMEM)
        return result;
    kernel::unlocks_new_mappings = true;
    Ranges own;
    list_own_memory(own);
    if (result != 0 && !lock_programs_memory(own, flags))
        return result;
    errno = errno_before;
    for (const AddressRange& range : own.items())
        kernel::call(SYS_munlock, range.start, range.size);
    return 0;
}

} // namespace iogauge::intercept
