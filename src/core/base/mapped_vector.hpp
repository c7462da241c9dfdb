#pragma once

#include "core/base/kernel.hpp"

#include <algorithm>
#include <span>
#include <tuple>

namespace iogauge {

// A growing array of trivial values that is safe to use where malloc is not, as in a signal handler.
template <class T>
class MappedVector {
public:
    MappedVector() = default;
    MappedVector(const MappedVector&) = delete;
    MappedVector& operator=(const MappedVector&) = delete;
    ~MappedVector() {
        if (items_)
            kernel::unmap(items_, mapped_);
    }

    // False when out of memory. New items are zero.
    [[nodiscard]] bool grow_to(size_t size) {
        const size_t needed = size * item_size;
        if (needed > mapped_) {
            const size_t mapped = std::max({needed, 2 * mapped_, arch::largest_page});
            const long moved = items_ ? kernel::call(SYS_mremap, items_, mapped_, mapped, MREMAP_MAYMOVE)
                                      : kernel::word(kernel::map_zeroed(mapped));
            if (moved <= 0)
                return false;
            items_ = reinterpret_cast<T*>(moved);
            mapped_ = mapped;
        }
        size_ = std::max(size_, size);
        return true;
    }

    [[nodiscard]] bool push_back(const T& item) {
        if (!grow_to(size_ + 1))
            return false;
        items_[size_ - 1] = item;
        return true;
    }

    [[nodiscard]] bool insert(size_t index, const T& item) {
        if (!grow_to(size_ + 1))
            return false;
        std::copy_backward(items_ + index, items_ + size_ - 1, items_ + size_);
        items_[index] = item;
        return true;
    }

    // `some` is a part of `items()`.
    void erase(std::span<T> some) {
        T* end = std::copy(some.data() + some.size(), items_ + size_, some.data());
        std::fill_n(end, some.size(), T{});
        size_ -= some.size();
    }

    void clear() {
        std::fill_n(items_, size_, T{});
        size_ = 0;
    }
    [[nodiscard]] size_t size() const { return size_; }
    [[nodiscard]] std::span<T> items() const { return {items_, size_}; }
    T& operator[](size_t index) const { return items_[index]; }

private:
    static constexpr size_t item_size = sizeof(T[1]);
    T* items_ = nullptr;
    size_t size_ = 0;
    size_t mapped_ = 0;
};

} // namespace iogauge
