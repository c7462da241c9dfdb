// Does work on users' files in processes of their own, so that a crash or a hang ends only that piece of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <sys/types.h>

namespace iogauge::cluster {

struct WorkResult {
    std::string output; // what it has written to standard output and standard error
    int status = 1;
    // The message of its exception, or that it crashed or ran out of time. Empty if it returned.
    std::string failure = {};
    bool was_too_slow = false;
};

// Calls `work` with each number below `count`, each time in a new process, and `done` here as each of them ends.
void run_in_workers(size_t count, size_t at_once, double seconds_each, const std::function<int(size_t)>& work,
                    const std::function<void(size_t, const WorkResult&)>& done);

// Gives up root's rights for good, since every path in a user's directory is theirs to plant a link in. Without a
// `group`, it takes the user's own groups. Does nothing if this is that user already.
void become(uid_t user, std::optional<gid_t> group = {});

} // namespace iogauge::cluster
