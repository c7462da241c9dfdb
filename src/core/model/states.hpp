// What a thread can be doing, as traces, call sites and regions tell it apart. The numbers are stored.
#pragma once

#include "core/model/call.hpp"
#include "core/model/layer.hpp"

#include <string_view>

namespace iogauge {

enum class IoOperation : uint8_t { read, write, open, close, seek, stat, sync, wait, other };
inline constexpr std::array<std::string_view, 9> io_operation_names{"read", "write", "open", "close",         "seek",
                                                                    "stat", "sync",  "poll", "other metadata"};

IOGAUGE_INLINE IoOperation operation_of(Direction direction) {
    return direction == reading ? IoOperation::read : IoOperation::write;
}

inline bool is_transfer(IoOperation operation) {
    return operation <= IoOperation::write;
}

enum class StateFamily : uint8_t { io, mpi, region, openmp };

// The last four are moments, not intervals.
enum class Construct : uint8_t { none, parallel, barrier, critical, loop, loop_chunk, section, single };

} // namespace iogauge
