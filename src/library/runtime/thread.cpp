#include "library/runtime/thread.hpp"

#include "library/runtime/process.hpp"

namespace iogauge::runtime {

using recording::Kind;

uint64_t* FileUse::count_of_size(uint64_t size) const {
    ValueCount* more = rare ? rare->more_sizes : nullptr;
    for (const auto table :
         {std::span(sizes, sizes ? first_values : 0), std::span(more, more ? distinct_sizes - first_values : 0)})
        for (ValueCount& entry : table)
            if (entry.key == size + 1)
                return &entry.count;
    return nullptr;
}

FileUse* Thread::find_use(File& file) {
    if (Thread& charged = charged_thread(&file); &charged != this)
        return charged.use_of(&file);
    if (index == 0)
        return nullptr;
    FileUse* use = nullptr;
    FileUse* created = nullptr;
    FileUse** link = &file.uses;
    for (uint32_t bits = index; !(use = load(*link)) || use->thread != index;) {
        if (use) {
            link = &use->children[bits % std::size(use->children)];
            bits /= std::size(use->children);
            continue;
        }
        if (!created && (!process->store.has_budget_for_files() || !(created = process->make<FileUse>())))
            return nullptr;
        created->file = &file;
        created->thread = index;
        replace_if(*link, nullptr, created);
    }
    if (use->reuse_count < separate_since_) {
        use->transfers = {};
        use->sizes = nullptr;
        use->open_seek_stat = nullptr;
        use->rare = nullptr;
    }
    if (use->reuse_count != reuse_count_) {
        use->reuse_count = reuse_count_;
        use->cursor = {};
    }
    return recent_[file.number % std::size(recent_)] = use;
}

void Thread::hand_over() {
    ++reuse_count_;
    std::fill(std::begin(recent_), std::end(recent_), nullptr);
    std::fill(std::begin(streaks_), std::end(streaks_), ByDirection<Streak>{});
    in_streak = false;
}

uint64_t Thread::separate_from_predecessors() {
    if (reuse_count_ != separate_since_) {
        hand_over();
        separate_since_ = reuse_count_;
        own_parts_offset_ = load(process->store.header().used);
    }
    return own_parts_offset_;
}

template <class T>
T* Thread::part(FileUse& use, T*& known, Kind kind, size_t items) {
    // If a signal handler gets in between, the file has two such parts, which readers merge like any others.
    if (!known) {
        known = static_cast<T*>(process->store.append(kind, items * sizeof(T), use.thread, use.file->number));
        if (kind != Kind::stream && kind != Kind::file_totals)
            use.file->has_descriptor_calls = true;
    }
    return known;
}

FileUse::Rare* Thread::rare_parts(FileUse* use) {
    if (use && !use->rare)
        use->rare = process->make<FileUse::Rare>();
    return use ? use->rare : nullptr;
}

OpenSeekStat* Thread::open_seek_stat(File* file) {
    FileUse* use = use_of(file);
    return use ? part(*use, use->open_seek_stat, Kind::open_seek_stat) : nullptr;
}

OpenSeekStat* Thread::open_seek_stat_at_boundary(File* file) {
    FileUse* use = use_of(file);
    if (!use)
        return nullptr;
    use->cursor.last = {};
    return part(*use, use->open_seek_stat, Kind::open_seek_stat);
}

DupMapSyncRename* Thread::dup_map_sync_rename(File* file) {
    FileUse* use = use_of(file);
    return rare_parts(use) ? part(*use, use->rare->dup_map_sync_rename, Kind::dup_map_sync_rename) : nullptr;
}

StreamCounters* Thread::stream(File* file) {
    FileUse* use = use_of(file);
    return rare_parts(use) ? part(*use, use->rare->stream, Kind::stream) : nullptr;
}

Totals* Thread::totals_of(File* file) {
    FileUse* use = use_of(file);
    return rare_parts(use) ? part(*use, use->rare->totals, Kind::file_totals) : nullptr;
}

Transfers* Thread::add_transfers(FileUse& use, Direction direction) {
    return part(use, use.transfers[direction], direction == reading ? Kind::read_transfers : Kind::write_transfers);
}

bool Thread::count_in(FileUse& use, ValueCount*& table, Kind kind, size_t entries, uint64_t value) {
    return part(use, table, kind, entries) && count_value({table, entries}, value);
}

void Thread::count_size(FileUse& use, uint64_t size) {
    if (!count_in(use, use.sizes, Kind::sizes, FileUse::first_values, size) && rare_parts(&use))
        count_in(use, use.rare->more_sizes, Kind::sizes, distinct_sizes - FileUse::first_values, size);
}

void Thread::count_stride(FileUse& use, uint64_t stride) {
    if (rare_parts(&use) && !count_in(use, use.rare->strides, Kind::strides, FileUse::first_values, stride))
        count_in(use, use.rare->more_strides, Kind::strides, distinct_strides - FileUse::first_values, stride);
}

} // namespace iogauge::runtime
