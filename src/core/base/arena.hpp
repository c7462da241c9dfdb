// Private memory for code that may call no allocator and take no lock.
#pragma once

#include "core/base/atomic.hpp"

#include <new>

namespace iogauge {

// Lets the owner of an arena track its memory: the arena calls `on_block` for each block that it maps.
struct MemoryAccount {
    void (*on_block)(MemoryAccount&, size_t bytes) = nullptr;
    size_t largest_block = 0; // 0 for the default limit
};

// Hands out zeroed memory and takes nothing back until `release`.
class Arena {
public:
    // Null when the kernel refuses more memory.
    void* allocate(size_t size, size_t alignment);

    template <class T>
    T* make() {
        void* memory = allocate(sizeof(T), alignof(T));
        return memory ? new (memory) T : nullptr;
    }

    // Only for an arena that nothing uses any more.
    void release();

    template <class Visit>
    void for_each_block(Visit visit) const {
        for (const Block* block = load(current_); block; block = block->previous)
            visit(block, block->size);
    }

    MemoryAccount* account = nullptr;

private:
    struct Block {
        Block* previous;
        size_t size;
        size_t used;
    };
    Block* current_ = nullptr;
};

// A stack of reusable nodes. T needs a member `T* next_free`, and its memory must stay mapped.
template <class T>
class FreeList {
public:
    void push(T* node) {
        uint64_t head = 0;
        do {
            head = load(head_);
            node->next_free = node_of(head);
        } while (!replace_if(head_, head, successor(head, node)));
    }

    T* pop() {
        for (;;) {
            const uint64_t head = load(head_);
            T* node = node_of(head);
            if (!node || replace_if(head_, head, successor(head, node->next_free)))
                return node;
        }
    }

private:
    // The bits above the address count changes to the head, so that a node that was popped and pushed again is noticed
    // (the ABA problem).
    static constexpr uint64_t one_change = uint64_t{1} << 48;
    static T* node_of(uint64_t head) { return reinterpret_cast<T*>(head % one_change); }
    static uint64_t successor(uint64_t head, T* node) {
        return (head / one_change + 1) * one_change + reinterpret_cast<uint64_t>(node);
    }
    uint64_t head_ = 0;
};

} // namespace iogauge
