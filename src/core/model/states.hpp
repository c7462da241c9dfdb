// What a thread can be doing, as traces, call sites and regions tell it apart. The numbers are stored.
#pragma once

#include "core/model/call.hpp"
#include "core/model/layer.hpp"
#include "generated_operations.inc"

#include <string_view>

namespace iogauge {

// events/operations.tsv declares them.
#define IOGAUGE_OPERATION(name, shown, description) name,
enum class IoOperation : uint8_t { IOGAUGE_OPERATIONS(IOGAUGE_OPERATION) };
#undef IOGAUGE_OPERATION
#define IOGAUGE_OPERATION(name, shown, description) IoOperation::name,
inline constexpr std::array io_operations{IOGAUGE_OPERATIONS(IOGAUGE_OPERATION)};
#undef IOGAUGE_OPERATION
#define IOGAUGE_OPERATION(name, shown, description) std::string_view(shown),
inline constexpr std::array io_operation_names{IOGAUGE_OPERATIONS(IOGAUGE_OPERATION)};
#undef IOGAUGE_OPERATION

template <class T>
struct ByOperation {
    std::array<T, io_operations.size()> items{};

    IOGAUGE_INLINE T& operator[](IoOperation operation) { return items[static_cast<size_t>(operation)]; }
    const T& operator[](IoOperation operation) const { return items[static_cast<size_t>(operation)]; }
};

IOGAUGE_INLINE IoOperation operation_of(Direction direction) {
    return direction == reading ? IoOperation::read : IoOperation::write;
}

inline bool is_transfer(IoOperation operation) {
    return operation <= IoOperation::write;
}

inline bool is_metadata(IoOperation operation) {
    return !is_transfer(operation) && operation != IoOperation::sync && operation != IoOperation::wait;
}

enum class StateFamily : uint8_t { io, mpi, region, openmp, dataset };

// The last four are moments, not intervals.
enum class Construct : uint8_t { none, parallel, barrier, critical, loop, loop_chunk, section, single };

} // namespace iogauge
