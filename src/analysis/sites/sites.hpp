// The places in a program from which its I/O and MPI calls were made.
#pragma once

#include "analysis/trace/trace.hpp"
#include "recording/reader.hpp"

namespace iogauge::analysis {

// The calls of one kind, on one file, from one stack.
struct SiteRow {
    int rank = 0;
    SourceLine place;              // the innermost frame in the user's own code
    std::vector<SourceLine> stack; // innermost first, with inlined frames
    StateFamily family = StateFamily::io;
    std::string activity; // one of `io_operation_names`, or an MPI function
    std::string path;     // empty if none, or if the site has used too many
    uint64_t calls = 0;
    uint64_t failures = 0;
    uint64_t bytes = 0;
    uint64_t time = 0;
};

class SiteMerger {
public:
    // Without `per_rank`, every row's rank is -1.
    explicit SiteMerger(bool per_rank);
    void add(int rank, const recording::ProcessFile& file, const Timebase& timebase);
    // Costliest first.
    std::vector<SiteRow> finish();
};

// For traces.
class SiteLines {
public:
    // Each site's number, with its innermost frame in the user's own code.
    std::vector<std::pair<uint32_t, SourceLine>> of(const recording::ProcessFile& file);
};

} // namespace iogauge::analysis
