#pragma once

#include "core/base/mapped_vector.hpp"

#include <utility>

namespace iogauge {

// A MappedVector in which a change near the front is as cheap as one near the back.
template <class T>
class TwoEndedVector {
public:
    [[nodiscard]] std::span<T> items() const { return all_.items().subspan(unused_); }
    [[nodiscard]] size_t size() const { return all_.size() - unused_; }

    // False when out of memory.
    [[nodiscard]] bool insert(size_t index, const T& item) {
        if (unused_ == 0 || index > size() / 2)
            return all_.insert(unused_ + index, item);
        T* front = &all_[--unused_];
        *std::copy_n(front + 1, index, front) = item;
        return true;
    }

    // `some` is a part of `items()`.
    void erase(std::span<T> some) {
        T* front = items().data();
        if (static_cast<size_t>(some.data() - front) > size() / 2) {
            all_.erase(some);
        } else {
            std::copy_backward(front, some.data(), some.data() + some.size());
            unused_ += some.size();
        }
        if (unused_ > size())
            all_.erase(all_.items().first(std::exchange(unused_, 0)));
    }

private:
    MappedVector<T> all_;
    size_t unused_ = 0; // at the front
};

} // namespace iogauge
