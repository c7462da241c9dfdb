// Puts all processes on one clock. Those of a host share its cycle counter; hosts are aligned by their wall clocks,
// unless the job's own traffic shows that to be wrong.
#pragma once

#include "core/model/timebase.hpp"
#include "core/recording/layout.hpp"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace iogauge::analysis {

class Clocks {
public:
    explicit Clocks(int64_t start_realtime_ns) : start_realtime_ns_(start_realtime_ns) {}

    // The clock that this process read.
    uint32_t add(const recording::Header& header);
    // For a further program in the same process.
    void add_to(uint32_t clock, const recording::Header& header);
    // A traced process read this from the clock. The first clock named here is the one that the others follow.
    void note_reading(uint32_t clock, Ticks reading);
    [[nodiscard]] bool are_several() const { return traced_.size() > 1; }

    // After all of the above: `earlier` on one clock cannot have come after `later` on another.
    void note_order(uint32_t first_clock, Ticks earlier, uint32_t second_clock, Ticks later);
    // Returns a note, if any clock was moved.
    std::optional<std::string> align();

    [[nodiscard]] Timebase timebase(uint32_t clock) const;
    [[nodiscard]] int64_t shift(uint32_t clock) const { return clocks_[clock].shift; }
    [[nodiscard]] int64_t start_realtime_ns() const { return start_realtime_ns_; }

private:
    struct Clock {
        double ns_per_tick = 0;
        std::pair<Ticks, uint64_t> rate_merit{}; // the life and the size of the recording that the rate is from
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

    // Returns how far off it may still be; 0 if it was left as it was.
    double place(uint32_t clock);
    void keep_start();

    int64_t start_realtime_ns_;
    std::vector<Clock> clocks_;
    std::vector<uint32_t> traced_;
    std::map<std::string, std::vector<uint32_t>, std::less<>> by_host_;
    // By the two clocks, the closest pair in each window of time.
    std::map<std::pair<uint32_t, uint32_t>, std::map<uint32_t, Order>> orders_;
};

} // namespace iogauge::analysis
