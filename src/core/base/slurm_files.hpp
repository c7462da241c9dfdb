// What Slurm's plug-in leaves on a node, and `iogauge collect` and `iogauge metrics` find there.
#pragma once

#include <cstdint>

namespace iogauge::slurm {

// Unlike /dev/shm, it is neither private to a job under job_container/tmpfs nor emptied by systemd's RemoveIPC.
inline constexpr const char* default_parent = "/run/iogauge";

// Each job's IOGAUGE_LOCAL_DIR lies in it, and belongs to the job's user. Its name is one of these, and the job's id.
inline constexpr const char* running_prefix = "running-";
inline constexpr const char* ended_prefix = "ended-";

// In that directory, root writes a file for each task that has ended. Its name is this, and the task's pid.
inline constexpr const char* task_end_prefix = ".end-";
struct TaskEnd {
    int32_t parent_pid;
    int32_t status; // as `wait` gives it
    int64_t boottime_ns;
};

} // namespace iogauge::slurm
