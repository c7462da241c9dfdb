// Puts communicators together from what each member has stored about itself.
#pragma once

#include "command/analysis/trace/stored_events.hpp"
#include "core/recording/mpi_trace.hpp"

#include <deque>

namespace iogauge::analysis {

// The name of the communicator that holds the messages of the timer macros.
inline constexpr const char* programs_own_messages = "the program's own messages";

class CommunicatorTable {
public:
    // Processes must be added in order. The table keeps a pointer to `image`, which must stay valid until `finish`.
    void add(uint32_t process, TracedImage& image, const recording::ProcessFile& file, bool has_own_messages);
    // Fills in the trace's communicators and the images' memberships.
    void finish(Trace& trace);

private:
    struct Claim {
        recording::CommunicatorRecord record;
        TracedImage* image;
        uint32_t process;
        uint32_t number;
        uint32_t world;
    };

    uint32_t world_of(const MpiProcess& process);
    bool reserve_members(uint64_t members);
    void define_programs_own(Trace& trace);

    std::deque<Claim> claims_;
    std::vector<std::pair<uint32_t, TracedImage*>> with_own_messages_;
    std::map<std::pair<int64_t, int64_t>, uint32_t> runs_of_rank_; // by a job's size and a rank in it
    std::map<std::pair<int64_t, uint32_t>, uint32_t> worlds_;      // by size and run
    uint64_t members_left_ = 0;
};

} // namespace iogauge::analysis
