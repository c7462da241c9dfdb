#include "library/runtime/file_totals.hpp"

namespace iogauge::runtime {

void count_irregular(Flow& flow, Transfer call) {
    Flow change;
    count(change, call);
    if (!call.outcome.failed()) {
        // Readers add the layer's counters to these, so a difference that wraps around comes out right.
        change.calls -= 1;
        change.bytes -= call.outcome.result;
        change.time -= call.outcome.time.length();
    }
    add_sums(flow, change);
}

} // namespace iogauge::runtime
