#include "library/runtime/descriptor_table.hpp"

namespace iogauge::runtime {
namespace {

template <class T>
T* get_or_make(T*& link, Arena& arena, bool create) {
    if (!load(link) && create)
        replace_if(link, nullptr, arena.make<T>());
    return load(link);
}

} // namespace

DescriptorEntry* DescriptorTable::high_entry(int fd, bool create) {
    if (fd < 0)
        return nullptr;
    PageTable* table = get_or_make(page_tables_[fd / page_size / page_size], arena_, create);
    Page* page = table ? get_or_make(table->pages[fd / page_size % page_size], arena_, create) : nullptr;
    return page ? &page->entries[fd % page_size] : nullptr;
}

DescriptorEntry* DescriptorTable::make_entry(int fd) {
    raise_shared(highest_, fd);
    DescriptorEntry* found = entry(fd);
    return found ? found : high_entry(fd, true);
}

Description* DescriptorTable::make_description() {
    Description* used_before = unused_.pop();
    return used_before ? new (used_before) Description : arena_.make<Description>();
}

IOGAUGE_INLINE void DescriptorTable::release(Description* description) {
    if (description && fetch_add(description->references, -1) == 1)
        unused_.push(description);
}

IOGAUGE_INLINE void DescriptorTable::assign(DescriptorEntry& entry, Description* description) {
    store(entry.changes, entry.changes + 1);
    release(exchange(entry.description, description));
}

bool DescriptorTable::attach(int fd, Description* description) {
    fetch_add(description->references, 1);
    DescriptorEntry* target = make_entry(fd);
    if (target)
        assign(*target, description);
    else
        release(description);
    return target != nullptr;
}

void DescriptorTable::forget(int fd) {
    if (DescriptorEntry* found = entry(fd))
        assign(*found, nullptr);
}

uint64_t DescriptorTable::forget_range(uint32_t first, uint32_t last) {
    uint64_t known = 0;
    for (uint64_t fd = first; fd <= std::min<uint64_t>(last, load(highest_)); ++fd) {
        known += find(static_cast<int>(fd)) != nullptr;
        forget(static_cast<int>(fd));
    }
    return known;
}

} // namespace iogauge::runtime
