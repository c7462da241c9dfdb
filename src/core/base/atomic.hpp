// Atomic access to plain fields: counters live in mapped files, where std::atomic has no fixed layout.
#pragma once

#include "core/base/arch.hpp"

#include <type_traits>
#include <utility>

namespace iogauge {

template <class T>
IOGAUGE_INLINE T load(const T& field) {
    T value;
    __atomic_load(&field, &value, __ATOMIC_ACQUIRE);
    return value;
}

template <class T>
IOGAUGE_INLINE void store(T& field, std::type_identity_t<T> value) {
    __atomic_store(&field, &value, __ATOMIC_RELEASE);
}

template <class T>
IOGAUGE_INLINE T exchange(T& field, std::type_identity_t<T> value) {
    return __atomic_exchange_n(&field, value, __ATOMIC_SEQ_CST);
}

template <class T>
IOGAUGE_INLINE T fetch_add(T& field, std::type_identity_t<T> amount) {
    return __atomic_fetch_add(&field, amount, __ATOMIC_SEQ_CST);
}

template <class T>
IOGAUGE_INLINE void set_bits(T& field, std::type_identity_t<T> bits) {
    if ((load(field) & bits) != bits)
        __atomic_fetch_or(&field, bits, __ATOMIC_SEQ_CST);
}

template <class T>
IOGAUGE_INLINE void clear_bits(T& field, std::type_identity_t<T> bits) {
    if ((load(field) & bits) != 0)
        __atomic_fetch_and(&field, ~bits, __ATOMIC_SEQ_CST);
}

template <class T>
IOGAUGE_INLINE bool replace_if(T& field, std::type_identity_t<T> expected, std::type_identity_t<T> desired) {
    return __atomic_compare_exchange_n(&field, &expected, desired, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

template <class T>
IOGAUGE_INLINE void raise_shared(T& field, std::type_identity_t<T> value) {
    for (T seen = load(field); seen < value && !replace_if(field, seen, value);)
        seen = load(field);
}

// Keeps the compiler from moving memory accesses past a point that a signal handler relies on.
IOGAUGE_INLINE void signal_fence() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

// Adds to a counter that only this thread and its signal handlers write.
IOGAUGE_INLINE void bump(uint64_t& counter, uint64_t amount = 1) {
    arch::add_unshared(counter, amount);
}

// Prefetches the next part of memory that is handed out in order, so that the cache misses overlap with the program's
// next system call.
IOGAUGE_INLINE void prefetch_what_follows(const void* end) {
    for (size_t line = 0; line < 4; ++line)
        __builtin_prefetch(static_cast<const char*>(end) + line * arch::cache_line, 1);
}

// Puts `node` at the head of a list that never shrinks.
template <class T>
void push_front(T*& head, T* node, T* T::*next) {
    do
        node->*next = load(head);
    while (!replace_if(head, node->*next, node));
}

} // namespace iogauge
