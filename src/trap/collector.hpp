// A thread that counts the buffered calls while the tracer waits for a stop. That keeps a live recording fresh, and
// spares a busy program the trap at a full buffer.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

namespace iogauge::trap {

class Collector {
public:
    // `collect` runs with `turn` held, and returns how many calls it has found. Throws if no thread can be started.
    Collector(std::mutex& turn, std::function<size_t()> collect);
    ~Collector();
    Collector(const Collector&) = delete;
    Collector& operator=(const Collector&) = delete;

    // For the tracer, while it holds `turn`. Under a stream of stops, the thread might never get it.
    void collect_if_due();

private:
    void run();

    std::mutex& turn_;
    std::function<size_t()> collect_;
    size_t last_found_ = 0;
    std::atomic<bool> is_due_ = false;
    std::atomic<bool> is_ending_ = false;
    std::thread thread_;
};

} // namespace iogauge::trap
