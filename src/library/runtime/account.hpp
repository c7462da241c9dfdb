// Takes the kernel's account of this process when its program starts and ends. See core/recording/account.hpp.
#pragma once

#include "core/recording/account.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

// Call once the recording is open. `before` is `own_usage()` from before it was opened.
void begin_account(bool began_by_fork, const recording::Usage& before);
// Call when the process exits, and before an exec.
void end_account(recording::Ending ending);

// For a forked child that has no recording: whether it has read or written anything.
bool has_moved_bytes();
void count_library_open();
// Notes the rings of libaio and io_uring that were made by inline system calls. Their I/O is not in the kernel's
// account.
void look_for_rings();

recording::Usage own_usage();
recording::Usage usage_of_children();

// Call in a process that is about to have a child, or has just got one.
void note_child_disposition();
// `change` is 1 for a program that is being started in a child without a recording, and -1 if that has failed. The
// child itself may make the call, since it still has its parent's file mapped.
void count_started_program(int change);

} // namespace iogauge::runtime
#pragma GCC visibility pop
