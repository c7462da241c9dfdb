// What an input can tell. Its reader fills this in, so that a view never shows 0 for what was not recorded.
#pragma once

#include "core/model/event.hpp"

namespace iogauge::analysis {

struct Coverage {
    bool io = true;             // A trace of MPI or OpenMP alone holds no I/O calls.
    bool file_counters = true;  // A trace holds none, and its totals are summed from its events.
    bool unused_layers = false; // If set, a layer without records had no calls, and was not just switched off.
    bool sync_time_and_mappings = true;
    // Each operation has its own time, failures and latencies, also by file and device. Renames are known too.
    bool operations = false;
    bool failures_and_closes = true; // If unset, metadata calls also have only one time for all.
    bool mpi_calls = true;           // If unset, the lack of calls proves nothing, and there may still be messages.
    bool mpi_bytes = true;
    bool brought_in = false;
    bool faults = false;
    bool datasets = false;           // If unset, the lack of datasets proves nothing.
    bool only_message_bytes = false; // If set, the bytes of collective, one-sided and MPI file calls are missing.

    [[nodiscard]] bool bytes_of(MpiKind kind) const {
        return mpi_bytes &&
               !(only_message_bytes && (kind == MpiKind::coll || kind == MpiKind::rma || kind == MpiKind::io));
    }
    [[nodiscard]] bool time_of(const Tally& syncs) const { return sync_time_and_mappings || syncs.calls == 0; }
};

} // namespace iogauge::analysis
