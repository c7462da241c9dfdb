#include "core/model/totals.hpp"

namespace iogauge {

void convert_times(Totals& totals, const Timebase& timebase) {
    for (auto* flows : {&totals.direct, &totals.socket, &totals.message, &totals.stream, &totals.buffer}) {
        for (Flow& flow : *flows) {
            flow.time = timebase.duration(flow.time);
            flow.idle_time = timebase.duration(flow.idle_time);
        }
    }
    for (Tally* tally : {&totals.opens, &totals.closes, &totals.seeks, &totals.stats, &totals.syncs, &totals.waits,
                         &totals.other_metadata})
        tally->time = timebase.duration(tally->time);
    totals.time_inside_mpi = timebase.duration(totals.time_inside_mpi);
}

} // namespace iogauge
