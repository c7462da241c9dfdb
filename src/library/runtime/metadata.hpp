// Recording every call that is not a transfer. A path is null unless it can be read, and other pointers are read only
// if the call succeeded.
#pragma once

#include "library/runtime/process.hpp"

namespace iogauge::runtime {

void record_open(Thread& thread, const Outcome& outcome, PathAt at, int flags, unsigned mode);
// For an open that has succeeded, and whose file is known already.
void record_open_of(Thread& thread, const Outcome& outcome, FileOnDevice place, int flags, unsigned mode);

// `file` is from `OpenFiles::note_closing`, which must come before the real call, since another thread may get the same
// number at once.
void record_close(Thread& thread, const Outcome& outcome, FileOnDevice file);
void record_close_range(Thread& thread, const Outcome& outcome, unsigned first, unsigned last, unsigned flags);

void record_dup(Thread& thread, const Outcome& outcome, int old_fd);
void record_fcntl(Thread& thread, const Outcome& outcome, int fd, int command, uintptr_t argument);
void record_fileno(Thread& thread, const Outcome& outcome);
// These forget what was known of the new numbers, whose earlier descriptors may have been closed unseen.
void record_new_descriptor(Thread& thread, const Outcome& outcome);
void record_new_pair(Thread& thread, const Outcome& outcome, const int* pair);

void record_seek(Thread& thread, const Outcome& outcome, int fd, int64_t offset);

// An empty or null path stands for the descriptor itself.
void record_stat(Thread& thread, const Outcome& outcome, PathAt at, const struct stat* status);
void record_statx(Thread& thread, const Outcome& outcome, PathAt at, const struct statx* status);

enum class Sync : uint8_t { fsync, fdatasync, other };
void record_sync(Thread& thread, const Outcome& outcome, int fd, Sync kind);
void record_sync_of(Thread& thread, const Outcome& outcome, FileOnDevice file, Sync kind);

void record_rename(Thread& thread, const Outcome& outcome, PathAt from, PathAt to, unsigned flags = 0);
void record_resize(Thread& thread, const Outcome& outcome, int fd);
void record_resize_at(Thread& thread, const Outcome& outcome, PathAt at);
void record_lock(Thread& thread, const Outcome& outcome, int fd);
// The outcome's result is the directory's descriptor.
void record_opendir(Thread& thread, const Outcome& outcome, const char* path);
void record_readdir(Thread& thread, const Outcome& outcome, int fd);
void record_chdir(Thread& thread, const Outcome& outcome);
void record_other(Thread& thread, const Outcome& outcome);
void record_other_on(Thread& thread, const Outcome& outcome, int fd);
void record_wait(Thread& thread, const Outcome& outcome);

} // namespace iogauge::runtime
