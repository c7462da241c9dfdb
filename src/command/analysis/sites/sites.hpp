// The places in a program from which its I/O and MPI calls were made.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/load/reader.hpp"

namespace iogauge::analysis {

// Why a place has no line.
enum class LineGap : uint8_t {
    none,
    no_debug_information,
    file_changed,
    file_unreadable,
    no_libdw,
    no_module,
    no_python_frame
};

// The calls of one kind, on one file, from one stack.
struct CallSiteRow {
    int rank = 0;
    SourceLine place;              // the innermost frame in the user's own code
    std::vector<SourceLine> stack; // innermost first, with inlined frames
    StateFamily family = StateFamily::io;
    std::string activity; // one of `io_operation_names`, or an MPI function
    std::string path;     // empty if there is no file, or if the call site used too many files
    uint64_t calls = 0;
    uint64_t failures = 0;
    uint64_t bytes = 0;
    uint64_t time = 0;
    // Without a line, `place.file` is the module, and `place.function` is "symbol+0x1c" or "module+0x11c9".
    // Both are empty for calls whose site is not known.
    LineGap gap = LineGap::none;
    std::string program = {}; // the first that had this stack
};

class StackResolver;

class CallSiteMerger {
public:
    // Without `per_rank`, every row's rank is -1.
    explicit CallSiteMerger(bool per_rank);
    ~CallSiteMerger();
    void add(int rank, const recording::ProcessFile& file, const Timebase& timebase);
    // Costliest first.
    std::vector<CallSiteRow> finish();

private:
    // The rank, the resolver's number for the stack, the family, the activity, the path and the dataset.
    using Key = std::tuple<int, uint32_t, StateFamily, uint32_t, std::string, std::string>;

    bool per_rank_;
    std::unique_ptr<StackResolver> resolver_;
    std::map<Key, CallSiteRow> rows_;
};

// Resolves the call sites of a trace to source lines.
class SiteLines {
public:
    SiteLines();
    ~SiteLines();
    // Each site's number, with its innermost frame in the user's own code.
    std::vector<std::pair<uint32_t, SourceLine>> of(const recording::ProcessFile& file);

private:
    std::unique_ptr<StackResolver> resolver_;
};

} // namespace iogauge::analysis
