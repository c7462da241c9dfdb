// What PAPI needs to limit events such as READ_ERR and OPEN_CALLS to some files, and the layers do not count: failures,
// short transfers, and every metadata call with its time. It takes memory for each file, and names files that could not
// be opened, so a process keeps it only while an event set with such an event runs.
#pragma once

#include "library/runtime/process.hpp"

namespace iogauge::runtime {

// Null unless the totals are being kept. Only then is `find_file` called, since looking for a file takes time.
template <class FindFile>
IOGAUGE_INLINE Totals* file_totals(Thread& thread, FindFile find_file) {
    return __builtin_expect(thread.process->file_totals_users != 0, false) ? thread.files.totals(find_file()) : nullptr;
}

IOGAUGE_INLINE Totals* descriptor_totals(Thread& thread, int fd) {
    return file_totals(thread, [&] { return thread.process->open_files.file_of(fd); });
}

// Whether a transfer did more or less than move the bytes that it asked for.
IOGAUGE_INLINE bool is_irregular(const Transfer& call) {
    return IOGAUGE_UNLIKELY(call.outcome.result <= 0) ||
           IOGAUGE_UNLIKELY(static_cast<uint64_t>(call.outcome.result) != call.requested) ||
           IOGAUGE_UNLIKELY(call.not_ready);
}

// Counts an irregular transfer in `flow`, except for what the file's layer counts too.
void count_irregular(Flow& flow, Transfer call);

} // namespace iogauge::runtime
