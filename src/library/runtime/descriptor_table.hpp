// What is known about each descriptor. An empty entry means "ask the kernel", so forgetting is always safe.
#pragma once

#include "library/runtime/file_table.hpp"

namespace iogauge::runtime {

struct Stream;
class Thread;

// All zeroes if it is unknown.
struct FileSystemTraits {
    uint32_t alignment : 31 = 0;
    uint32_t is_local : 1 = false;
};

// An open file description: shared by duplicates, and between threads.
struct alignas(arch::cache_line) Description {
    File* file = nullptr; // null when files are not told apart
    int64_t position = 0;
    uint32_t epoch = 0; // `position` and `appends` hold while this is the process's epoch
    FileSystemTraits file_system;
    FileKind kind = FileKind::unknown; // unknown until the kernel has been asked
    bool is_ready = false;             // Its kind is known, and it need not be verified before its next use.
    bool appends = false;
    uint8_t comparisons = 0; // with another description, from which it could not be told
    uint32_t references = 0;
    uint64_t inode = 0; // a hash of device and inode number
    Description* next_free = nullptr;
    const Thread* first_mover = nullptr;
    bool has_several_movers = false;
    bool was_used = false;     // for a transfer
    bool was_opened = false;   // by a wrapper
    uint8_t verifications = 0; // that are still due, one at each use
    DeviceKey device = 0;

    // Returns the position before the move. While one thread alone moves it, that needs no locked instruction.
    IOGAUGE_INLINE int64_t advance(const Thread& mover, int64_t size) {
        if (IOGAUGE_UNLIKELY(first_mover != &mover) && !has_several_movers && !replace_if(first_mover, nullptr, &mover))
            store(has_several_movers, true);
        if (IOGAUGE_UNLIKELY(has_several_movers))
            return fetch_add(position, size);
        return static_cast<int64_t>(arch::fetch_add_unshared(reinterpret_cast<uint64_t&>(position), size));
    }

    void move_to(int64_t offset) { store(position, offset); }

    [[nodiscard]] IOGAUGE_INLINE bool has_position() const {
        return kind == FileKind::regular || kind == FileKind::block_device;
    }
};

static_assert(sizeof(Description) == arch::cache_line);

inline FileOnDevice file_on_device(const Description* description) {
    return description ? FileOnDevice{description->file, description->device} : FileOnDevice{};
}

struct DescriptorEntry {
    Description* description = nullptr;
    Stream* streams = nullptr;
    uint32_t changes = 0;
};

class DescriptorTable {
public:
    // Takes any int. Null if nothing was ever stored near `fd`.
    [[nodiscard]] IOGAUGE_INLINE DescriptorEntry* entry(int fd) {
        return static_cast<uint32_t>(fd) < page_size ? &first_page_.entries[fd] : high_entry(fd, false);
    }

    // The same, but null past the first page of entries, so that a wrapper can have it inline without any call.
    [[nodiscard]] IOGAUGE_INLINE const DescriptorEntry* low_entry(int fd) const {
        return IOGAUGE_LIKELY(static_cast<uint32_t>(fd) < page_size) ? &first_page_.entries[fd] : nullptr;
    }
    [[nodiscard]] IOGAUGE_INLINE Description* low_description(int fd) const {
        const DescriptorEntry* found = low_entry(fd);
        return found ? load(found->description) : nullptr;
    }

    [[nodiscard]] IOGAUGE_INLINE Description* find(int fd) {
        const DescriptorEntry* found = entry(fd);
        return found ? load(found->description) : nullptr;
    }

    // These two return null when out of memory.
    DescriptorEntry* make_entry(int fd);
    Description* make_description();

    // False when out of memory. A description that no descriptor refers to any more is used again.
    bool attach(int fd, Description* description);
    void forget(int fd);
    // Returns how many were known.
    uint64_t forget_range(uint32_t first, uint32_t last);

    [[nodiscard]] int highest() const { return load(highest_); }

    // The whole process's private memory. A forked child goes on with it.
    Arena& arena() { return arena_; }

private:
    static constexpr uint32_t page_size = 1024;
    struct Page {
        DescriptorEntry entries[page_size];
    };
    struct PageTable {
        Page* pages[page_size] = {};
    };

    DescriptorEntry* high_entry(int fd, bool create);
    void assign(DescriptorEntry& entry, Description* description);
    void release(Description* description);

    Arena arena_;
    FreeList<Description> unused_;
    int highest_ = 0;
    Page first_page_;
    PageTable* page_tables_[(1U << 31) / page_size / page_size] = {};
};

} // namespace iogauge::runtime
