// Counts a call that is no transfer: for its thread, its device, and its file or folder.
#pragma once

#include "library/runtime/file_totals.hpp"

namespace iogauge::runtime {

// What a call was made on.
struct Subject {
    File* file = nullptr;
    File* folder = nullptr; // It takes the call if the name is that of no file that the process has used.
    DeviceKey device = 0;
    Totals* totals = nullptr; // see file_totals.hpp
};

IOGAUGE_INLINE Subject subject_of(Thread& thread, FileOnDevice place) {
    return {.file = place.file, .device = place.device, .totals = file_totals(thread, [&] { return place.file; })};
}
// Asks the kernel about a descriptor that has not been used yet.
Subject subject_of(Thread& thread, int fd);
// Does not, for calls that programs make blindly on many descriptors.
Subject subject_if_known(Thread& thread, int fd);
// The name need not exist. A null or empty one stands for the descriptor.
Subject subject_at(Thread& thread, PathAt at, const Outcome& outcome);
// The same, but a name that may be a mount point counts for what is mounted there.
Subject subject_within(Thread& thread, PathAt at, const Outcome& outcome);

// Whether the kernel has read the call's name, which shows that it can be read.
bool may_read_path(const Thread& thread, const Outcome& outcome);

void count_operation(Thread& thread, IoOperation operation, const Subject& subject, const Outcome& outcome,
                     IoLayer layer = IoLayer::posix);
// For the system call beneath a call that is counted without a time.
void count_operation_time(Thread& thread, IoOperation operation, const Subject& subject, Interval time);
// `offset` is the call's argument.
void count_seek(Thread& thread, const Subject& subject, const Outcome& outcome, int64_t offset, IoLayer layer);

} // namespace iogauge::runtime
