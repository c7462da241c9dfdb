// Reading the counters of all the recording's processes on this node. The other processes do nothing for it.
// Nothing here allocates from the heap or waits for long, since PAPI also reads inside signal handlers.
#pragma once

#include "core/base/kernel.hpp"
#include "core/recording/job_totals.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

bool has_shared_recording();
// True if this rank's launcher has staged it in a directory of its own, where the node's other ranks cannot be seen.
bool is_staged_apart();

// One pass over the recording's directory. Only one file is mapped at a time, so that a job of many processes takes
// none of the program's address space, and the command stays free to pack those that have ended.
class JobScan {
public:
    JobScan();
    ~JobScan();
    JobScan(const JobScan&) = delete;
    JobScan& operator=(const JobScan&) = delete;

    // Waits until no files are being removed, which the pass must not overlap. False if that does not end.
    static bool await_quiet();

    [[nodiscard]] bool is_open() const { return directory_ >= 0; }
    // The totals of the files that have left the directory.
    [[nodiscard]] const recording::JobTotals& removed() const;
    // Null after the last. The store is valid until the next call.
    recording::Store* next();
    [[nodiscard]] bool met_removal() const;
    [[nodiscard]] bool is_complete() const { return is_complete_ && met_budget_; }

private:
    struct Scratch;

    void read_removed();
    const char* next_name();
    bool observe(const char* name);

    const kernel::SignalsBlocked blocked_; // A handler that jumps out would leave the descriptor open.
    Scratch* scratch_;
    long directory_ = -1;
    long listed_ = 0;
    long taken_ = 0;
    uint32_t removals_;
    bool is_complete_ = true;
    bool met_budget_ = false;
};

// Calls `begin` with the totals of the removed files, and then `add` with each store. It may start over with another
// `begin`. Returns false if a file could not be read.
template <class Begin, class Add>
bool read_job(Begin begin, Add add) {
    constexpr int most_passes = 16;
    for (int pass = 0; pass < most_passes && has_shared_recording() && JobScan::await_quiet(); ++pass) {
        JobScan scan;
        if (!scan.is_open())
            return false;
        begin(scan.removed());
        while (recording::Store* store = scan.next())
            add(*store);
        if (!scan.met_removal())
            return scan.is_complete();
    }
    return false;
}

// These take the readings for a state that counts the whole job.
void begin_span(recording::JobSpan& span);
void end_span(recording::JobSpan& span);

} // namespace iogauge::runtime
#pragma GCC visibility pop
