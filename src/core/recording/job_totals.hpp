// The totals of all of a recording's processes on one node, as a running process reads them for the scope `job`.
// It adds up the files in the recording's directory. Since the command takes ended processes' files out of there, it
// leaves their totals behind in a file of their own; SharedBudget has the words by which the two sides keep in step.
#pragma once

#include "core/model/regions.hpp"
#include "core/recording/store.hpp"

namespace iogauge::recording {

// That file is this and the host's name, and holds one JobTotals. It is no part of the recording.
inline constexpr std::string_view removed_totals_prefix = ".removed@";

struct JobTotals {
    Totals totals;
    Activity activity;
    uint64_t notes = 0;
    uint64_t files = 0;

    // False if some of the store's records could not be read.
    bool add(Store& store);
};

// Whether a file of this name may hold counts of the node. Its header has the last word.
bool may_count_for_node(std::string_view file_name, std::string_view host);

// One entry into a state that counts the whole job. Readings from one `source` lie on one scale, so a reader can count
// once what several overlapping entries have all seen. It is stored, and all zeroes is valid.
struct JobSpan {
    enum Flag : uint64_t { has_entry = 1, has_exit = 2, misses_calls = 4 };

    uint64_t flags = 0;
    uint64_t source = 0;
    Activity at_entry;
    Activity at_exit;
};

} // namespace iogauge::recording
