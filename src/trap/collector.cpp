#include "trap/collector.hpp"

#include "core/recording/pending.hpp"

namespace iogauge::trap {
namespace {

sigset_t request() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, recording::collecting_signal);
    return signals;
}

} // namespace

Collector::Collector(std::mutex& turn, std::function<size_t()> collect) : turn_(turn), collect_(std::move(collect)) {
    const sigset_t signals = request();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    thread_ = std::thread([this] { run(); });
}

Collector::~Collector() {
    is_ending_ = true;
    pthread_kill(thread_.native_handle(), recording::collecting_signal);
    thread_.join();
}

void Collector::collect_if_due() {
    if (is_due_ && is_due_.exchange(false))
        last_found_ = collect_();
}

void Collector::run() {
    // The quickest calls take a millisecond to fill a buffer.
    constexpr timespec while_busy{0, 400'000};
    constexpr timespec while_idle{0, 10'000'000};
    constexpr size_t many_calls = 200;
    const sigset_t signals = request();
    for (bool is_busy = true; !is_ending_;) {
        sigtimedwait(&signals, nullptr, is_busy ? &while_busy : &while_idle);
        is_due_ = true;
        const std::scoped_lock held(turn_);
        collect_if_due();
        is_busy = last_found_ >= many_calls;
    }
}

} // namespace iogauge::trap
