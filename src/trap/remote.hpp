// Finds the sites of a traced process's system calls.
#pragma once

#include "library/runtime/call_site_table.hpp"

#include <memory>
#include <vector>

namespace iogauge::stacks {

// Walks the stacks of a process for as long as its modules stay the same.
class RemoteWalker {
public:
    virtual ~RemoteWalker() = default;
    // The thread must be stopped. The innermost frames in libc do not count towards `depth`.
    virtual std::vector<recording::Frame> walk(int tid, size_t depth) = 0;
};

bool can_walk_remote_stacks();

// Null if the process cannot be read, or this build cannot walk stacks.
std::unique_ptr<RemoteWalker> make_remote_walker(int tid, runtime::Process& process, runtime::CallSiteTable& table);

class RemoteCallSites : runtime::ThreadCallSites {
public:
    RemoteCallSites() : ThreadCallSites{&table_} {}

    // From now on, `charge_call_site` works for this slot while its thread is stopped.
    void serve(runtime::Thread& thread);
    void invalidate_modules() { walker_.reset(); }

private:
    static uint32_t find_site(runtime::Thread& thread, const runtime::CallSiteCharge& charge);

    runtime::CallSiteTable table_;
    std::unique_ptr<RemoteWalker> walker_;
};

} // namespace iogauge::stacks
