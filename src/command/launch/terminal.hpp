// A shell makes `iogauge run` the leader of the job's process group, where the command would have led it. So a command
// that makes itself a leader, as `timeout` does, leaves the group that has the terminal. These give the terminal to the
// command's group. The caller has blocked SIGTTOU.
#pragma once

namespace iogauge::cli {

// The group that has this process's terminal, or -1.
int foreground_group();

// Does nothing unless this process's group has the terminal.
void give_terminal_to(int group);

// Whether the command leads a group that would have the terminal, if `launcher` had not been put in front of it.
bool is_owed_terminal(int launcher, int command);

// Also continues the group, which may have been stopped for using the terminal.
void lend_terminal(int command);

} // namespace iogauge::cli
