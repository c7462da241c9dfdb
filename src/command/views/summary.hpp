// The summary's tables, which other reports include or build on.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

Table totals_table(const analysis::Job& job);
Table processes_table(const analysis::Job& job);

struct Operation {
    uint64_t calls;
    std::optional<uint64_t> bytes;
    uint64_t time;
};
// Returns reads, writes, metadata calls and syncs, in that order.
std::array<Operation, 4> operations_of(const Totals& totals);

} // namespace iogauge::report
