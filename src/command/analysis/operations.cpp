#include "command/analysis/operations.hpp"

#include "command/analysis/job.hpp"

#include <cmath>

namespace iogauge::analysis {

Operations operations_in(const Totals& totals) {
    Operations operations;
    for (const Direction direction : directions) {
        const Flow flow = kernel_flow(totals, direction);
        operations[operation_of(direction)] = {flow.calls, flow.errors, flow.whole_time(), flow.bytes};
    }
    for (const IoOperation operation : io_operations) {
        if (is_transfer(operation))
            continue;
        const Tally& tally = totals.*tally_of(operation);
        operations[operation] = {tally.calls, tally.errors, tally.time};
        if (operation > IoOperation::other)
            take_sums(operations[IoOperation::other], operations[operation]);
    }
    return operations;
}

OperationSums sum_of(const Operations& operations, bool (*wanted)(IoOperation)) {
    OperationSums sum;
    for (const IoOperation operation : io_operations)
        if (wanted(operation))
            add_sums(sum, operations[operation]);
    return sum;
}

void Latencies::add(uint64_t time, uint64_t calls) {
    // Each process's clock has its own rate, so their buckets differ. Rounding keeps the number of entries small.
    constexpr int kept_bits = 6;
    const int dropped = std::max(static_cast<int>(std::bit_width(time)) - kept_bits, 0);
    calls_by_time_[time >> dropped << dropped] += calls;
    calls_ += calls;
}

void Latencies::add(const Latencies& other) {
    for (const auto& [time, calls] : other.calls_by_time_)
        add(time, calls);
    add_longest(other.longest_);
}

uint64_t Latencies::quantile(double share) const {
    const double wanted = std::ceil(share * static_cast<double>(calls_));
    uint64_t seen = 0;
    if (wanted < static_cast<double>(calls_))
        for (const auto& [time, calls] : calls_by_time_)
            if (static_cast<double>(seen += calls) >= wanted)
                return std::min(time, longest_);
    return longest_;
}

uint64_t Latencies::time_exceeded_by(uint64_t calls) const {
    return quantile(ratio(excess(calls_, calls), calls_));
}

OperationSums Latencies::calls_from(uint64_t time) const {
    OperationSums sums;
    for (auto entry = calls_by_time_.lower_bound(time); entry != calls_by_time_.end(); ++entry)
        add_sums(sums, {.calls = entry->second, .time = entry->first * entry->second});
    return sums;
}

} // namespace iogauge::analysis
