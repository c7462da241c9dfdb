#include "library/runtime/thread_files.hpp"

#include "library/runtime/process.hpp"

namespace iogauge::runtime {

using recording::Kind;

FileUse* ThreadFiles::find_use(File& file) {
    if (Thread& charged = thread_->charged_thread(&file); &charged != thread_)
        return charged.files.use_of(&file);
    const uint32_t index = thread_->index;
    if (index == 0)
        return nullptr;
    FileUse* use = nullptr;
    FileUse* created = nullptr;
    FileUse** link = &file.uses;
    for (uint32_t digits = index; !(use = load(*link)) || use->thread != index;) {
        if (use) {
            link = &use->children[digits % std::size(use->children)];
            digits /= std::size(use->children);
            continue;
        }
        Process& process = *thread_->process;
        if (!created && !file.is_stand_in && !process.store.has_budget_for_files())
            return use_of(process.names.stand_in_for(file));
        if (!created && !(created = process.make<FileUse>()))
            return nullptr;
        created->file = &file;
        created->thread = index;
        replace_if(*link, nullptr, created);
    }
    if (use->reuse_count < separate_since_) {
        use->transfers = {};
        use->more_sizes = nullptr;
        use->sizes = nullptr;
        use->open_seek_stat = nullptr;
        use->rare = nullptr;
        use->calls = nullptr;
    }
    if (use->reuse_count != reuse_count_) {
        use->reuse_count = reuse_count_;
        use->cursor = {};
    }
    return recent_[file.number % std::size(recent_)] = use;
}

void ThreadFiles::hand_over() {
    ++reuse_count_;
    std::ranges::fill(recent_, nullptr);
    std::ranges::fill(by_descriptor_, nullptr);
}

uint64_t ThreadFiles::separate_from_predecessors() {
    if (reuse_count_ != separate_since_) {
        hand_over();
        separate_since_ = reuse_count_;
        own_parts_offset_ = load(thread_->process->store.header().used);
    }
    return own_parts_offset_;
}

void* ThreadFiles::append_part(FileUse& use, Kind kind, size_t size) {
    if (kind != Kind::stream && kind != Kind::file_totals && kind != Kind::file_calls && kind != Kind::read_ranges)
        use.file->has_descriptor_calls = true;
    return thread_->process->store.append(kind, size, use.thread, use.file->number);
}

IOGAUGE_INLINE FileUse::Rare* ThreadFiles::rare_parts(FileUse* use) {
    if (use && !use->rare)
        use->rare = thread_->process->make<FileUse::Rare>();
    return use ? use->rare : nullptr;
}

DupMapSyncRename* ThreadFiles::dup_map_sync_rename(File* file) {
    FileUse* use = use_of(file);
    return rare_parts(use) ? part(*use, use->rare->dup_map_sync_rename, Kind::dup_map_sync_rename) : nullptr;
}

StreamCounters* ThreadFiles::stream(File* file) {
    FileUse* use = use_of(file);
    return rare_parts(use) ? part(*use, use->rare->stream, Kind::stream) : nullptr;
}

MappingCounters* ThreadFiles::mappings(File* file) {
    FileUse* use = use_of(file);
    return rare_parts(use) ? part(*use, use->rare->mappings, Kind::mappings) : nullptr;
}

Totals* ThreadFiles::totals(File* file) {
    FileUse* use = use_of(file);
    return rare_parts(use) ? part(*use, use->rare->totals, Kind::file_totals) : nullptr;
}

IOGAUGE_INLINE FileCalls* ThreadFiles::entry_among(FileUse& use, FileCalls*& entries, IoOperation operation) {
    const uint64_t wanted = static_cast<uint64_t>(operation) + 1;
    if (!part(use, entries, Kind::file_calls, FileCalls::in_record))
        return nullptr;
    for (FileCalls& entry : std::span(entries, FileCalls::in_record)) {
        if (IOGAUGE_UNLIKELY(entry.operation_and_errors == 0))
            replace_if(entry.operation_and_errors, 0, wanted);
        if (entry.operation_plus_one() == wanted)
            return &entry;
    }
    return nullptr;
}

void ThreadFiles::count_call(File* file, IoOperation operation, const Outcome& outcome, uint64_t calls) {
    FileUse* use = thread_->charged_thread(file).devices.is_kept() ? use_of(file) : nullptr;
    if (!use)
        return;
    FileCalls* entry = entry_among(*use, use->calls, operation);
    if (IOGAUGE_UNLIKELY(!entry) && use->calls && rare_parts(use))
        for (FileCalls*& entries : use->rare->more_calls)
            if ((entry = entry_among(*use, entries, operation)) || !entries)
                break;
    if (!entry)
        return;
    bump(entry->calls, calls);
    bump(entry->time, outcome.time.length());
    if (outcome.failed())
        bump(entry->operation_and_errors, FileCalls::one_error);
}

FileUse* ThreadFiles::use_for_transfer(File* file, Direction direction) {
    FileUse* use = use_of(file);
    const Kind kind = direction == reading ? Kind::read_transfers : Kind::write_transfers;
    return use && part(*use, use->transfers[direction], kind) ? use : nullptr;
}

IOGAUGE_COLD IndexedValueTable* ThreadFiles::add_value_table(FileUse& use, Kind kind) {
    static_assert(std::max(distinct_sizes, distinct_strides) - FileUse::first_values <=
                  IndexedValueTable::most_entries);
    const size_t length = (kind == Kind::sizes ? distinct_sizes : distinct_strides) - FileUse::first_values;
    ValueCount* entries = nullptr;
    auto* table = part(use, entries, kind, length) ? thread_->process->make<IndexedValueTable>() : nullptr;
    if (table)
        table->attach({entries, length});
    signal_fence();
    return table;
}

IOGAUGE_INLINE bool ThreadFiles::count_among_first(FileUse& use, ValueCount*& table, Kind kind, uint64_t value) {
    return (table || part(use, table, kind, FileUse::first_values)) &&
           count_value({table, FileUse::first_values}, value);
}

IOGAUGE_INLINE void ThreadFiles::count_among_rest(FileUse& use, IndexedValueTable*& table, Kind kind, uint64_t value) {
    if (table || (table = add_value_table(use, kind)))
        table->count(value);
}

void ThreadFiles::count_size(FileUse& use, uint64_t size) {
    if (!count_among_first(use, use.sizes, Kind::sizes, size) && use.sizes)
        count_among_rest(use, use.more_sizes, Kind::sizes, size);
}

void ThreadFiles::count_stride(FileUse& use, uint64_t stride) {
    if (rare_parts(&use) && !count_among_first(use, use.rare->strides, Kind::strides, stride))
        count_among_rest(use, use.rare->more_strides, Kind::strides, stride);
}

void ThreadFiles::add_read_range(FileUse& use, ByteRange read) {
    if (!rare_parts(&use) || !part(use, use.rare->read_ranges, Kind::read_ranges)) {
        use.read_up_to = std::max(use.read_up_to, static_cast<int64_t>(read.end));
        return;
    }
    if (use.read_up_to > 0)
        use.rare->read_ranges->add({0, static_cast<uint64_t>(use.read_up_to)});
    use.read_up_to = FileUse::has_gaps;
    use.rare->read_ranges->add(read);
}

} // namespace iogauge::runtime
