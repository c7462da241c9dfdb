#include "core/base/arena.hpp"

#include "core/base/kernel.hpp"

#include <algorithm>
#include <bit>

namespace iogauge {

void* Arena::allocate(size_t size, size_t alignment) {
    constexpr size_t first_block = size_t{64} << 10;
    for (;;) {
        Block* block = load(current_);
        if (block) {
            const size_t used = load(block->used);
            const size_t start = (used + alignment - 1) & ~(alignment - 1);
            if (start + size <= block->size) {
                if (!replace_if(block->used, used, start + size))
                    continue;
                std::byte* memory = reinterpret_cast<std::byte*>(block) + start;
                prefetch_what_follows(memory + size);
                return memory;
            }
        }
        const size_t wish = account && account->largest_block != 0 ? account->largest_block : SIZE_MAX;
        const size_t largest_block = std::clamp(std::bit_floor(wish), first_block, size_t{4} << 20);
        const size_t next_size = block ? std::min(2 * block->size, largest_block) : first_block;
        const size_t block_size = std::max(next_size, sizeof(Block) + alignment + size);
        std::byte* memory = kernel::map_zeroed(block_size);
        if (!memory)
            return nullptr;
        if (!replace_if(current_, block, new (memory) Block{block, block_size, sizeof(Block)}))
            kernel::unmap(memory, block_size);
        else if (account)
            account->on_block(*account, block_size);
    }
}

void Arena::release() {
    while (Block* block = current_) {
        current_ = block->previous;
        kernel::unmap(block, block->size);
    }
}

} // namespace iogauge
