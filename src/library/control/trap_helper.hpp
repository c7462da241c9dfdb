// An `iogauge attach` that traps another process on this one's behalf. A process can have only one tracer, so all
// event sets share it.
#pragma once

#include <climits>
#include <span>

namespace iogauge::control {

class TrapHelper {
public:
    // Null on failure, with the reason and the remedy in `why_not`.
    static TrapHelper* acquire(int pid, std::span<char> why_not);
    static bool exists(int pid);
    // The last user's release returns once the process runs free.
    void release();

    [[nodiscard]] const char* first_recording() const { return answer_; }

private:
    static TrapHelper* find(int pid);
    bool start(std::span<char> why_not);
    void stop() const;

    int pid_ = 0;
    int owner_ = 0; // a forked child must not end its parent's helper
    int users_ = 0;
    int socket_ = -1;
    TrapHelper* next_ = nullptr;
    char answer_[PATH_MAX] = {};
};

} // namespace iogauge::control
