#include "library/runtime/mappings.hpp"

#include "core/base/brief_lock.hpp"
#include "core/base/memory_map.hpp"
#include "core/base/text.hpp"
#include "core/base/two_ended_vector.hpp"
#include "core/recording/faults.hpp"
#include "library/runtime/path_buffer.hpp"
#include "library/runtime/present_pages.hpp"

namespace iogauge::runtime {

struct Mapping {
    uintptr_t start;
    uintptr_t end;
    File* file;
    uint64_t counted; // of the bytes that are present
    // A forked child gets the present pages of such a mapping, and of no other.
    bool may_be_copied;
};

struct MappingList {
    BriefLock lock;
    // The highest comes first, because the kernel hands out addresses downwards.
    TwoEndedVector<Mapping> mappings;
    PresentPages::State pages;
    int inherited_by = 0; // the last forked child that has taken down which pages it began with
};

namespace {

// The kernel cannot map a part of a file's huge page. A change that cuts through one therefore unmaps all of it.
constexpr uintptr_t huge_page = 2 << 20;

// The range of a call's change, with the huge pages that it may cut.
std::pair<uintptr_t, uintptr_t> widened(const SystemCall& call, uintptr_t start, uintptr_t end) {
    return {call.cuts_at_start ? start / huge_page * huge_page : start,
            call.cuts_at_end ? (end / huge_page + 1) * huge_page : end};
}

// The list, for as long as its lock is held.
class Mappings {
public:
    Mappings(Thread& thread, MappingList& list)
        : thread_(thread.owner ? *thread.owner : thread), process_(*thread.process),
          locked_(list.lock, thread.identity()), mappings_(list.mappings), pages_(process_.inspector(), list.pages) {
        if (!locked_)
            process_.store.note(recording::mappings_unexamined);
    }

    explicit operator bool() const { return static_cast<bool>(locked_); }

    [[nodiscard]] uintptr_t end_of(uintptr_t start, uint64_t size) const {
        const size_t page_size = process_.inspector().page_size();
        return start + (size + page_size - 1) / page_size * page_size;
    }

    [[nodiscard]] std::span<Mapping> within(uintptr_t start, uintptr_t end) const {
        const std::span<Mapping> all = mappings_.items();
        const auto first =
            std::partition_point(all.begin(), all.end(), [=](const Mapping& it) { return it.start >= end; });
        return {first, std::partition_point(first, all.end(), [=](const Mapping& it) { return it.end > start; })};
    }

    uint64_t present_in(const Mapping& mapping, uintptr_t start = 0, uintptr_t end = UINTPTR_MAX) {
        const auto present = pages_.bytes_in(std::max(start, mapping.start), std::min(end, mapping.end));
        if (!present)
            process_.store.note(recording::mappings_unexamined);
        return present.value_or(0);
    }

    [[nodiscard]] bool may_cut_huge_page(uintptr_t address) const {
        const uintptr_t first = address / huge_page * huge_page;
        const std::span<Mapping> holders = within(address, address + 1);
        return first != address && !holders.empty() && holders[0].start <= first && holders[0].end - first >= huge_page;
    }

    void add(const Mapping& mapping) {
        // What seems to be there still has been unmapped unseen.
        if (!within(mapping.start, mapping.end).empty()) {
            process_.store.note(recording::mappings_unexamined);
            remove(mapping.start, mapping.end);
        }
        const size_t index = within(mapping.start, mapping.end).data() - mappings_.items().data();
        process_.store.note(mappings_.insert(index, mapping) ? recording::has_live_mappings
                                                             : recording::mappings_unexamined);
    }

    void count_all() {
        for (Mapping& mapping : mappings_.items()) {
            const uint64_t present = std::max(present_in(mapping), mapping.counted);
            count(mapping, present - std::exchange(mapping.counted, present));
        }
    }

    // For pages that are about to go. Which of them were counted before is not known, but the sum comes out right.
    void count_leaving(uintptr_t start, uintptr_t end) {
        for (Mapping& mapping : within(start, end)) {
            const uint64_t present = present_in(mapping, start, end);
            const uint64_t known = std::min(present, mapping.counted);
            mapping.counted -= known;
            count(mapping, present - known);
        }
    }

    // For pages that were counted as leaving, and may have stayed.
    void note_staying(uintptr_t start, uintptr_t end) {
        for (Mapping& mapping : start < end ? within(start, end) : std::span<Mapping>())
            mapping.counted += present_in(mapping, start, end);
    }

    // The pages from `leaving_from` up to `start` have been counted as leaving too.
    void remove(uintptr_t start, uintptr_t end, uintptr_t leaving_from = UINTPTR_MAX) {
        const std::span<Mapping> removed = within(start, end);
        if (removed.empty())
            return;
        Mapping above = removed.front();
        Mapping below = removed.back();
        const bool is_split = removed.size() == 1 && below.start < start && above.end > end;
        mappings_.erase(removed);
        above.start = end;
        below.end = start;
        if (is_split && below.counted != 0) {
            below.counted = std::min(below.counted, present_in(below, 0, leaving_from));
            above.counted -= below.counted;
        }
        for (const Mapping& rest : {above, below})
            if (rest.start < rest.end)
                add(rest);
        if (mappings_.size() == 0)
            process_.store.withdraw(recording::has_live_mappings);
    }

private:
    void count(Mapping& mapping, uint64_t bytes) {
        if (bytes == 0 || !mapping.file)
            return;
        if (process_.names.is_inherited(*mapping.file))
            mapping.file = process_.names.copy_of_inherited(*mapping.file);
        if (MappingCounters* counters = thread_.files.mappings(mapping.file))
            bump(counters->brought_in, bytes);
    }

    Thread& thread_;
    Process& process_;
    BrieflyLocked locked_;
    TwoEndedVector<Mapping>& mappings_;
    PresentPages pages_;
};

MappingList* list_of(Process& process) {
    if (!load(process.mappings))
        replace_if(process.mappings, nullptr, process.make<MappingList>());
    return load(process.mappings);
}

void record_new_mapping(Thread& thread, const SystemCall& call) {
    const auto [hint, size, protection, flags, fd, offset] = call.arguments;
    Process& process = *thread.process;
    const Description* description =
        process.tells_files_apart() ? process.open_files.examined(static_cast<int>(fd), 0) : nullptr;
    count_mapped_bytes(thread, static_cast<int>(fd), size);
    // A device's mapping, such as a GPU's, has no pages of a file. The MPI library's own files are not the program's.
    if (!description || !description->file || !description->has_position() ||
        thread.charged_thread(description->file).role != recording::Role::program)
        return;
    const DupMapSyncRename* counters = thread.files.dup_map_sync_rename(description->file);
    if (counters && counters->mmaps == 1 && !description->file->is_stand_in)
        if (auto* record =
                process.store.append<recording::MappedFile>(recording::Kind::mapped_file, 0, description->file->number))
            record->inode = description->inode;
    MappingList* list = list_of(process);
    if (!list)
        return;
    const auto start = static_cast<uintptr_t>(call.outcome.result);
    if (Mappings mappings(thread, *list); mappings)
        mappings.add({start, mappings.end_of(start, size), description->file, 0,
                      (flags & MAP_SHARED) == 0 && (protection & PROT_WRITE) != 0});
}

// The mapping was taken out of the list before the call, since another thread may get its addresses at once.
void record_remap(Mappings& mappings, const SystemCall& call) {
    constexpr uint64_t keeps_old = 4; // MREMAP_DONTUNMAP, which older headers lack
    const auto put = [&](uintptr_t start, uint64_t size) {
        Mapping mapping{start, mappings.end_of(start, size), call.closing.file, 0, true};
        if (size == 0)
            return;
        mapping.counted = mappings.present_in(mapping);
        mappings.add(mapping);
    };
    if (call.outcome.failed() || (call.arguments[3] & keeps_old) != 0)
        put(call.arguments[0], call.arguments[1]);
    if (!call.outcome.failed())
        put(call.outcome.result, call.arguments[2]);
}

// The kernel reports neither an unmapping nor a move to perf events, but it does report a change of protection. Without
// that, memory that `realloc` moves to these addresses would pass for the file's.
void tell_fault_watcher(const Process& process, long number, uintptr_t start, uintptr_t end) {
    constexpr uintptr_t surely_valid = uintptr_t{1} << 47; // A range beyond it may make the unmapping fail.
    if (number == SYS_mremap)
        process.store.note(recording::faults_lost);
    else if (number == SYS_munmap && &process.inspector() == &own_inspector() && end < surely_valid)
        kernel::call(SYS_mprotect, start, end - start, PROT_NONE);
}

// The loader puts the parts of a program or a library next to one another.
bool has_code(const Region& first, std::string_view rest) {
    for (std::optional region = first; region && region->name == first.name; region = take_region(rest))
        if (region->permissions.find('x') != std::string_view::npos)
            return true;
    return false;
}

bool is_in_recording(const Process& process, std::string_view name) {
    std::string_view directory = process.store.path();
    directory.remove_suffix(directory.size() - (directory.rfind('/') + 1));
    return name.ends_with(recording::file_suffix) || (!directory.empty() && name.starts_with(directory));
}

File* file_named(Process& process, std::string_view name) {
    const PathBuffer buffer(name.size() + 1);
    File* file = buffer ? process.names.file_at({.path = (TextBuilder(buffer.span()) << name).c_str()}) : nullptr;
    if (file)
        process.open_files.classify_by_name(*file);
    return file;
}

} // namespace

void count_mapped_bytes(Thread& thread, int fd, uint64_t size) {
    bump(thread.totals->mapped_bytes, size);
    if (DupMapSyncRename* counters = thread.files.dup_map_sync_rename(thread.process->open_files.file_of(fd))) {
        bump(counters->mmaps);
        bump(counters->mapped_bytes, size);
    }
}

void begin_mapping_change(Thread& thread, SystemCall& call) {
    const auto [start, size, third, flags, target, sixth] = call.arguments;
    MappingList* list = load(thread.process->mappings);
    if (!list || size == 0 || start % thread.process->inspector().page_size() != 0 ||
        (call.number == SYS_madvise && !drops_pages(static_cast<int>(third))) ||
        (call.number == SYS_mmap && (flags & MAP_FIXED) == 0))
        return;
    Mappings mappings(thread, *list);
    const uintptr_t end = mappings.end_of(start, size);
    if (!mappings || end < start)
        return;
    if (call.number == SYS_mremap && (flags & MREMAP_FIXED) != 0 && target + third > target) {
        mappings.count_leaving(target, mappings.end_of(target, third));
        mappings.remove(target, mappings.end_of(target, third));
    }
    for (const Mapping& mapping : mappings.within(start, end))
        call.closing.file = mapping.file;
    call.cuts_at_start = mappings.may_cut_huge_page(start);
    call.cuts_at_end = mappings.may_cut_huge_page(end);
    const auto [from, to] = widened(call, start, end);
    mappings.count_leaving(from, to);
    if (call.number != SYS_madvise)
        mappings.remove(start, end, from);
    if (call.closing.file && thread.process->options.watches_faults)
        tell_fault_watcher(*thread.process, call.number, start, end);
}

void record_mapping_change(Thread& thread, const SystemCall& call) {
    if (call.number == SYS_mmap && !call.outcome.failed() && (call.arguments[3] & MAP_ANONYMOUS) == 0)
        return record_new_mapping(thread, call);
    if (!call.closing.file || call.number == SYS_munmap || call.number == SYS_mmap)
        return;
    Mappings mappings(thread, *thread.process->mappings);
    if (!mappings)
        return;
    if (call.number == SYS_mremap)
        return record_remap(mappings, call);
    // The kernel may keep the pages, as it does with locked ones, and with shared ones for MADV_PAGEOUT.
    const uintptr_t start = call.arguments[0];
    const uintptr_t end = mappings.end_of(start, call.arguments[1]);
    if (call.outcome.failed() || call.arguments[2] != MADV_DONTNEED)
        mappings.note_staying(start, end);
}

void record_cut(Thread& thread, const SystemCall& call) {
    MappingList* list = load(thread.process->mappings);
    if (!list)
        return;
    if (Mappings mappings(thread, *list); mappings) {
        const uintptr_t start = call.arguments[0];
        const uintptr_t end = mappings.end_of(start, call.arguments[1]);
        const auto [from, to] = widened(call, start, end);
        mappings.note_staying(from, start);
        mappings.note_staying(end, to);
    }
}

void examine_mappings(Thread& thread) {
    if (MappingList* list = load(thread.process->mappings))
        if (Mappings mappings(thread, *list); mappings)
            mappings.count_all();
}

void note_mappings_final(const Process& process, bool are_final) {
    if (are_final)
        process.store.withdraw(recording::has_live_mappings);
    else if (process.mappings && process.mappings->mappings.size() != 0)
        process.store.note(recording::has_live_mappings);
}

void adopt_mappings(Thread& thread) {
    Process& process = *thread.process;
    const ProcFile maps(process.inspector().proc_id(), "maps");
    if (maps.error() != 0)
        process.store.note(recording::mappings_unexamined);
    std::string_view library;
    for (std::string_view rest = maps.text(); const auto region = take_region(rest);) {
        if (region->name == library || !is_data_file(region->name) || is_in_recording(process, region->name))
            continue;
        if (has_code(*region, rest)) {
            library = region->name;
            continue;
        }
        MappingList* list = list_of(process);
        if (!list)
            return;
        if (Mappings mappings(thread, *list); mappings && mappings.within(region->start, region->end).empty()) {
            Mapping mapping{region->start, region->end, file_named(process, without_deleted_mark(region->name)), 0,
                            region->permissions == "rw-p"};
            mapping.counted = mappings.present_in(mapping);
            mappings.add(mapping);
        }
    }
}

void note_inherited_pages(const Process& process) {
    MappingList* list = process.mappings;
    if (!list || list->lock.holder)
        return;
    if (const int pid = kernel::process_id(); std::exchange(list->inherited_by, pid) == pid)
        return;
    PresentPages pages(process.inspector(), list->pages);
    for (Mapping& mapping : list->mappings.items())
        mapping.counted = mapping.may_be_copied ? pages.bytes_in(mapping.start, mapping.end).value_or(0) : 0;
}

void inherit_mappings(Process& process) {
    if (process.mappings && process.mappings->lock.holder) { // Another thread was changing the list at the fork.
        process.mappings = nullptr;
        return process.store.note(recording::mappings_unexamined);
    }
    note_inherited_pages(process);
    note_mappings_final(process, false);
}

bool has_touched_mappings(const Process& process) {
    MappingList* list = process.mappings;
    if (!list || list->lock.holder)
        return list != nullptr;
    note_inherited_pages(process);
    PresentPages pages(process.inspector(), list->pages);
    return std::ranges::any_of(list->mappings.items(), [&](const Mapping& mapping) {
        return pages.bytes_in(mapping.start, mapping.end).value_or(UINT64_MAX) > mapping.counted;
    });
}

void release_mappings(Process& process) {
    if (MappingList* list = std::exchange(process.mappings, nullptr))
        list->~MappingList();
}

} // namespace iogauge::runtime
