#include "command/analysis/job.hpp"

namespace iogauge::analysis {

bool is_waited_on(const Job& job, const FileRow& row) {
    return row.kind >= FileKind::pipe ||
           (row.kind == FileKind::device && row.mount && job.mounts[*row.mount].type == "devpts");
}

Flow kernel_flow(const Totals& totals, Direction direction) {
    Flow sum;
    for (Flow flow :
         {totals.direct[direction], totals.socket[direction], totals.message[direction], totals.buffer[direction]})
        add_sums(sum, flow);
    return sum;
}

Cost cost_of_files(const Job& job) {
    Cost sum;
    for (const FileRow& row : job.files)
        sum += row.cost;
    return sum;
}

Tally metadata_of(const Totals& totals) {
    Tally sum;
    for (const Tally* tally : totals.metadata())
        add_sums(sum, *tally);
    return sum;
}

} // namespace iogauge::analysis
