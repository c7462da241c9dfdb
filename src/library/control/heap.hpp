// new and delete without libstdc++. Not for wrappers or signal handlers.
#pragma once

#include "library/loader/libc.hpp"

#include <cstdlib>
#include <new>
#include <utility>

namespace iogauge::control {

// Null when out of memory.
template <class T, class... Arguments>
T* create(Arguments&&... arguments) {
    void* memory = IOGAUGE_LIBC(calloc)(1, sizeof(T));
    return memory ? new (memory) T(std::forward<Arguments>(arguments)...) : nullptr;
}

template <class T>
void destroy(T* object) {
    if (object)
        object->~T();
    IOGAUGE_LIBC(free)(object);
}

} // namespace iogauge::control
