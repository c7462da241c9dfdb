// One thread's counters for each file that it has used.
#pragma once

#include "core/model/read_ranges.hpp"
#include "library/runtime/file_table.hpp"
#include "library/runtime/value_table.hpp"

namespace iogauge::runtime {

class Thread;

// One thread's parts of one file. Each is appended to the recording when it is first needed.
struct alignas(arch::cache_line) FileUse {
    struct Rare {
        DupMapSyncRename* dup_map_sync_rename = nullptr;
        StreamCounters* stream = nullptr;
        MappingCounters* mappings = nullptr;
        Totals* totals = nullptr;
        ValueCount* strides = nullptr;
        IndexedValueTable* more_strides = nullptr;
        ReadRanges* read_ranges = nullptr;
        std::array<FileCalls*, (io_operations.size() - 1) / FileCalls::in_record> more_calls{};
    };
    // Most files see one access size, and perhaps an empty read at the end.
    static constexpr size_t first_values = 2;
    static constexpr int64_t has_gaps = INT64_MIN;

    File* file = nullptr;
    FileUse* children[3] = {}; // a search tree on the digits of `thread`
    uint32_t thread = 0;
    uint32_t reuse_count = 0;
    Cursor cursor;
    ByDirection<Transfers*> transfers{};
    ValueCount* sizes = nullptr;
    IndexedValueTable* more_sizes = nullptr; // once `sizes` is full
    OpenSeekStat* open_seek_stat = nullptr;
    Rare* rare = nullptr;
    FileCalls* calls = nullptr;
    int64_t read_up_to = 0; // from the start of the file; or `has_gaps`, once `read_ranges` has taken over
};

// Every function that returns counters returns null when there is no file, or when the recording cannot grow.
class ThreadFiles {
public:
    void begin(Thread& thread) { thread_ = &thread; }

    // Null unless the thread's last transfer on that descriptor was on `file`. The processor can fetch these counters
    // while it still looks the descriptor up, which matters when a program goes round many files.
    [[nodiscard]] IOGAUGE_INLINE FileUse* last_use_on(int fd, const File* file) const {
        return if_of(by_descriptor_[static_cast<uint32_t>(fd) % std::size(by_descriptor_)], file);
    }
    void note_use_on(int fd, FileUse* use) {
        by_descriptor_[static_cast<uint32_t>(fd) % std::size(by_descriptor_)] = use;
    }

    IOGAUGE_INLINE FileUse* use_of(File* file) {
        FileUse* use = IOGAUGE_LIKELY(file) ? if_of(recent_[file->number % std::size(recent_)], file) : nullptr;
        return IOGAUGE_LIKELY(use) || !file ? use : find_use(*file);
    }

    // The same as `use_of`, but the result has counters for transfers in that direction.
    FileUse* use_for_transfer(File* file, Direction direction);

    IOGAUGE_INLINE OpenSeekStat* open_seek_stat(File* file) {
        FileUse* use = use_of(file);
        return use ? part(*use, use->open_seek_stat, recording::Kind::open_seek_stat) : nullptr;
    }
    DupMapSyncRename* dup_map_sync_rename(File* file);
    StreamCounters* stream(File* file);
    MappingCounters* mappings(File* file);
    Totals* totals(File* file);
    // For an open or a close, after which the next transfer does not count as following the last one.
    IOGAUGE_INLINE OpenSeekStat* open_seek_stat_at_boundary(File* file) {
        FileUse* use = use_of(file);
        if (IOGAUGE_UNLIKELY(!use))
            return nullptr;
        use->cursor.last = {};
        return part(*use, use->open_seek_stat, recording::Kind::open_seek_stat);
    }

    // For a call that is no transfer, and for a transfer that failed. `file` may also be a folder.
    void count_call(File* file, IoOperation operation, const Outcome& outcome, uint64_t calls = 1);

    IOGAUGE_INLINE void count_access(FileUse& use, const Access& access) {
        const uint64_t stride = count(*use.transfers[access.direction], use.cursor, access);
        if (IOGAUGE_LIKELY(use.sizes) && IOGAUGE_LIKELY(use.sizes[0].key == access.size + 1))
            bump(use.sizes[0].count);
        else if (IOGAUGE_LIKELY(use.sizes) && IOGAUGE_LIKELY(use.more_sizes) &&
                 IOGAUGE_LIKELY(use.sizes[1].key != access.size + 1))
            use.more_sizes->count(access.size);
        else
            count_size(use, access.size);
        if (IOGAUGE_UNLIKELY(stride != 0))
            count_stride(use, stride);
        if (access.direction == reading)
            note_bytes_read(use, access.offset, access.size);
    }

    IOGAUGE_INLINE void note_bytes_read(FileUse& use, int64_t offset, uint64_t size) {
        const auto start = static_cast<uint64_t>(offset);
        if (IOGAUGE_LIKELY(offset <= use.read_up_to + int64_t{ReadRanges::least_gap}))
            use.read_up_to = std::max(use.read_up_to, static_cast<int64_t>(start + size));
        else if (ReadRanges* known = use.rare ? use.rare->read_ranges : nullptr;
                 size != 0 && (!known || !known->extend_latest({start, start + size})))
            add_read_range(use, {start, start + size});
    }

    // Call when a new thread takes over the slot. Access patterns are judged within a thread, so the new one must not
    // continue the old one's.
    void hand_over();
    // Gives this thread file parts that no earlier one has written. Returns the offset in the recording where they
    // begin.
    uint64_t separate_from_predecessors();

private:
    IOGAUGE_INLINE static FileUse* if_of(FileUse* use, const File* file) {
        return IOGAUGE_LIKELY(use) && IOGAUGE_LIKELY(use->file == file) ? use : nullptr;
    }

    FileUse* find_use(File& file);
    FileUse::Rare* rare_parts(FileUse* use);
    FileCalls* entry_among(FileUse& use, FileCalls*& entries, IoOperation operation);
    void count_size(FileUse& use, uint64_t size);
    void count_stride(FileUse& use, uint64_t stride);
    void add_read_range(FileUse& use, ByteRange read);
    void* append_part(FileUse& use, recording::Kind kind, size_t size);

    // If a signal handler gets in between, the file has two such parts, which readers merge like any others.
    template <class T>
    IOGAUGE_INLINE T* part(FileUse& use, T*& known, recording::Kind kind, size_t items = 1) {
        if (IOGAUGE_UNLIKELY(!known))
            known = static_cast<T*>(append_part(use, kind, items * sizeof(T)));
        return known;
    }

    bool count_among_first(FileUse& use, ValueCount*& table, recording::Kind kind, uint64_t value);
    void count_among_rest(FileUse& use, IndexedValueTable*& table, recording::Kind kind, uint64_t value);
    IndexedValueTable* add_value_table(FileUse& use, recording::Kind kind);

    Thread* thread_ = nullptr;
    uint32_t reuse_count_ = 0;
    uint32_t separate_since_ = 0; // parts from before it are not used again
    uint64_t own_parts_offset_ = 0;
    FileUse* recent_[64] = {}; // by the file's number
    FileUse* by_descriptor_[128] = {};
};

} // namespace iogauge::runtime
