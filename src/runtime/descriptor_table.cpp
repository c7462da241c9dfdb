#include "runtime/descriptor_table.hpp"

namespace iogauge::runtime {
namespace {

template <class T>
T* get_or_make(T*& link, Arena& arena, bool create) {
    if (!load(link) && create)
        replace_if(link, nullptr, arena.make<T>());
    return load(link);
}

} // namespace

DescriptorSlot* DescriptorTable::high_slot(int fd, bool create) {
    if (fd < 0)
        return nullptr;
    Book* book = get_or_make(books_[fd / page_size / page_size], arena_, create);
    Page* page = book ? get_or_make(book->pages[fd / page_size % page_size], arena_, create) : nullptr;
    return page ? &page->slots[fd % page_size] : nullptr;
}

DescriptorSlot* DescriptorTable::make_slot(int fd) {
    raise_shared(highest_, fd);
    DescriptorSlot* found = slot(fd);
    return found ? found : high_slot(fd, true);
}

Description* DescriptorTable::make_description() {
    Description* used_before = unused_.pop();
    return used_before ? new (used_before) Description : arena_.make<Description>();
}

void DescriptorTable::release(Description* description) {
    if (description && fetch_add(description->references, -1) == 1)
        unused_.push(description);
}

void DescriptorTable::assign(DescriptorSlot& slot, Description* description) {
    store(slot.changes, slot.changes + 1);
    release(exchange(slot.description, description));
}

bool DescriptorTable::attach(int fd, Description* description) {
    fetch_add(description->references, 1);
    DescriptorSlot* target = make_slot(fd);
    if (target)
        assign(*target, description);
    else
        release(description);
    return target != nullptr;
}

void DescriptorTable::forget(int fd) {
    if (DescriptorSlot* found = slot(fd))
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
