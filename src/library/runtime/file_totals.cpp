#include "library/runtime/file_totals.hpp"

namespace iogauge::runtime {

bool may_read_path(const Thread& thread, const Outcome& outcome) {
    // After these errors the kernel may not have read the name, so it is not known to be readable.
    const bool is_unread = outcome.error == EFAULT || outcome.error == ENAMETOOLONG || outcome.error == EINVAL ||
                           outcome.error == ENOSYS || outcome.error == E2BIG;
    return !outcome.failed() || (thread.process->file_totals_users != 0 && !is_unread);
}

Totals* path_totals(Thread& thread, PathAt at, const Outcome& outcome) {
    if (!may_read_path(thread, outcome))
        return nullptr;
    return file_totals(thread, [&] {
        return at.path && at.path[0] != '\0' ? thread.process->names.file_at(at)
                                             : thread.process->open_files.file_of(at.directory);
    });
}

void count_seek(Thread& thread, int fd, const Outcome& outcome, int64_t offset) {
    const uint64_t distance = offset < 0 ? -static_cast<uint64_t>(offset) : static_cast<uint64_t>(offset);
    Totals* of_file = descriptor_totals(thread, fd);
    count_call(thread, of_file, &Totals::seeks, outcome);
    bump(thread.totals->seek_distance, distance);
    if (of_file)
        bump(of_file->seek_distance, distance);
}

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
