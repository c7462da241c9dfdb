// Defines a recording's states, as its events are first read.
#pragma once

#include "command/analysis/trace/stored_events.hpp"

namespace iogauge::analysis {

// An image's records of the kind `region_name`, by number.
using RegionNames = std::unordered_map<uint32_t, recording::Record>;

StateType region_type(const recording::Record& name, bool is_moment);

class StateTable {
public:
    explicit StateTable(std::vector<StateType>& states);

    void define_state_of(const StoredEvent& event, const RegionNames& names, TracedImage& image);
    // `no_index` if the event has none.
    [[nodiscard]] uint32_t state_of(const StoredEvent& event) const;

private:
    uint32_t index_of(StateType type);

    std::vector<StateType>& states_;
    std::map<std::tuple<std::string, StateFamily, MpiKind, Construct, bool>, uint32_t> by_name_;
    std::vector<uint32_t> io_;
    std::vector<uint32_t> mpi_;
};

} // namespace iogauge::analysis
