#include "command/launch/compactor.hpp"

#include "core/base/proc.hpp"

namespace iogauge::cli {

Compactor::Compactor(recording::Budget& budget, std::function<void()> compact)
    : budget_(budget), compact_(std::move(compact)) {
    try {
        thread_ = std::thread(&Compactor::serve, this);
    } catch (const std::system_error&) { // a limit on processes must not stop the job
        store(budget.shared()->has_compactor, 0);
    }
}

void Compactor::serve() {
    recording::SharedBudget& shared = *budget_.shared();
    bool has_worked = false;
    for (uint32_t served = 0; !is_stopping_;) {
        if (load(shared.compactions_asked) == served) {
            kernel::call(SYS_futex, &shared.compactions_asked, FUTEX_WAIT, served, nullptr);
            continue;
        }
        served = load(shared.compactions_asked);
        const uint64_t due = load(shared.since_compaction);
        budget_.reclaim();
        compact_();
        has_worked = true;
        budget_.note_compacted(due);
    }
    has_left_.set_value();
    if (has_worked) {
        const ProcFile account("/proc/thread-self/io");
        bytes_ = {account.number("rchar").value_or(0) + account.text().size(), account.number("wchar").value_or(0)};
    }
}

ByDirection<uint64_t> Compactor::stop() {
    if (thread_.joinable()) {
        is_stopping_ = true;
        const std::future<void> left = has_left_.get_future();
        // The thread may be just about to sleep, and then misses a call. Other launchers' threads go back to sleep.
        do
            kernel::announce_change(budget_.shared()->compactions_asked);
        while (left.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready);
        thread_.join();
    }
    return bytes_;
}

} // namespace iogauge::cli
