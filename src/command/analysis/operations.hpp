// Calls by their operation. Times are in nanoseconds, unless they are said to be ticks.
#pragma once

#include "core/model/operations.hpp"
#include "core/model/totals.hpp"

#include <map>
#include <optional>

namespace iogauge::analysis {

struct OperationSums {
    uint64_t calls = 0; // failed ones included
    uint64_t failures = 0;
    uint64_t time = 0;
    uint64_t bytes = 0;
};
using Operations = ByOperation<OperationSums>;

// Reads and writes are those that reached the kernel. `other` is what no other operation holds.
Operations operations_in(const Totals& totals);

// The sum of the operations that are `wanted`.
OperationSums sum_of(const Operations& operations, bool (*wanted)(IoOperation));

inline bool is_io(IoOperation operation) {
    return operation != IoOperation::wait;
}

// A logarithmic histogram of the times that single calls took.
class Latencies {
public:
    void add(uint64_t time, uint64_t calls);
    void add_longest(uint64_t time) { longest_ = std::max(longest_, time); }
    void add(const Latencies& other);

    [[nodiscard]] uint64_t calls() const { return calls_; }
    [[nodiscard]] uint64_t longest() const { return longest_; }
    // The time that this share of the calls did not exceed.
    [[nodiscard]] uint64_t quantile(double share) const;
    // The time that at most this many calls exceeded.
    [[nodiscard]] uint64_t time_exceeded_by(uint64_t calls) const;
    // The number and the summed time of the calls that took at least this long.
    [[nodiscard]] OperationSums calls_from(uint64_t time) const;

private:
    std::map<uint64_t, uint64_t> calls_by_time_;
    uint64_t calls_ = 0;
    uint64_t longest_ = 0;
};

using LatenciesByDevice = std::map<std::pair<DeviceKey, IoOperation>, Latencies>;

} // namespace iogauge::analysis
