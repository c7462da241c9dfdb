// Puts all processes on one clock. Processes on the same host share its cycle counter, and hosts are aligned by their
// wall clocks unless the job's MPI traffic contradicts those clocks.
#pragma once

#include "core/model/timebase.hpp"
#include "core/recording/layout.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace iogauge::analysis {

class Clocks {
public:
    explicit Clocks(int64_t start_realtime_ns) : start_realtime_ns_(start_realtime_ns) {}

    // Returns the index of the clock that this process read, and adds that clock if it is new.
    uint32_t add(const recording::Header& header);
    // Adds the header of another program that the same process ran through exec.
    void add_to(uint32_t clock, const recording::Header& header);
    // Notes a time that a traced process read from the clock. The first clock passed here is the reference to which the
    // others are aligned.
    void note_reading(uint32_t clock, Ticks reading);
    [[nodiscard]] bool are_several() const { return traced_.size() > 1; }

    // Notes that `earlier` on one clock cannot have come after `later` on another. All calls of `add`, `add_to` and
    // `note_reading` must come first.
    void note_order(uint32_t first_clock, Ticks earlier, uint32_t second_clock, Ticks later);
    // Returns a note, if any clock was moved.
    std::optional<std::string> align();

    [[nodiscard]] Timebase timebase(uint32_t clock) const;
    [[nodiscard]] int64_t shift(uint32_t clock) const { return clocks_[clock].shift; }
    [[nodiscard]] int64_t start_realtime_ns() const { return start_realtime_ns_; }

private:
    struct Clock {
        double ns_per_tick = 0;
        std::pair<Ticks, uint64_t> rate_merit{}; // lifetime and recording size of the process that measured the rate
        Ticks origin = 0;
        int64_t origin_realtime_ns = 0;
        Ticks latest = 0; // 0 unless a traced process read it
        std::set<uint32_t> partners = {};
        bool is_placed = false;
        int64_t shift = 0; // at `origin`
        double drift = 0;

        [[nodiscard]] double since_origin(Ticks reading) const;
        [[nodiscard]] bool agrees_with(const recording::Header& header) const;
    };
    struct Order {
        double earlier; // each since its clock's origin
        double later;
    };
    static constexpr uint32_t windows = 16;

    // Shifts the clock to agree with the clocks already placed. Returns the error that may remain, or 0 if the clock
    // needed no change.
    double place(uint32_t clock);
    void keep_start();

    int64_t start_realtime_ns_;
    std::vector<Clock> clocks_;
    std::vector<uint32_t> traced_;
    std::map<std::string, std::vector<uint32_t>, std::less<>> by_host_;
    // For each ordered pair of clocks, this holds the tightest constraint in each window of time.
    std::map<std::pair<uint32_t, uint32_t>, std::map<uint32_t, Order>> orders_;
};

} // namespace iogauge::analysis
