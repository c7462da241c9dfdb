// A thread of the launcher's that moves the files of ended processes out of the job's memory while the job runs. It
// sleeps until the job's processes ask for it; see recording/budget.hpp.
#pragma once

#include "core/model/call.hpp"
#include "core/recording/budget.hpp"

#include <atomic>
#include <functional>
#include <future>
#include <thread>

namespace iogauge::cli {

class Compactor {
public:
    // `compact` does one round. It runs on the thread, which begins with the caller's signal mask.
    Compactor(recording::Budget& budget, std::function<void()> compact);
    ~Compactor() { stop(); }
    Compactor(const Compactor&) = delete;
    Compactor& operator=(const Compactor&) = delete;

    // Returns the bytes that the thread has read and written, which the kernel adds to this process's account.
    ByDirection<uint64_t> stop();

private:
    void serve();

    recording::Budget& budget_;
    std::function<void()> compact_;
    std::atomic<bool> is_stopping_ = false;
    std::promise<void> has_left_;
    ByDirection<uint64_t> bytes_{};
    std::thread thread_;
};

} // namespace iogauge::cli
