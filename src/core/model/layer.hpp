// A layer is one interface that a program uses for its files. Each has a table in events/layers/.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace iogauge {

// IoLayer, and io_layers, which lists them all.
#include "generated_layer_names.inc"

template <class T>
struct ByLayer {
    std::array<T, io_layers.size()> items{};

    T& operator[](IoLayer layer) { return items[static_cast<size_t>(layer)]; }
    const T& operator[](IoLayer layer) const { return items[static_cast<size_t>(layer)]; }
};

} // namespace iogauge
