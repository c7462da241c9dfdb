// What the numbers in a CLOG2 file stand for. Fills in the definitions of a Trace.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/formats/clog2/log_file.hpp"

#include <unordered_map>

namespace iogauge::formats::clog2 {

struct Role {
    analysis::TraceEvent::Kind kind = analysis::TraceEvent::Kind::moment;
    int32_t start = 0; // the start event, which identifies the state even if names are equal
    uint32_t state = analysis::no_index;
    std::string format;
    std::optional<IoOperation> operation; // if its cargo is iogauge's for an I/O call
};

struct Endpoints {
    uint32_t communicator = analysis::no_index;
    uint32_t own_member = 0;
    uint32_t peer_member = 0;
};

// Each `learn_X` function may add a definition to the trace. Afterwards the const function `X` can look the same thing
// up.
class Catalogue {
public:
    // Reads the whole file, since definitions may come last.
    Catalogue(const LogFile& file, analysis::Trace& trace);

    [[nodiscard]] std::optional<uint32_t> process_of(Place place) const;
    // Returns the record's time in nanoseconds since the trace's start.
    [[nodiscard]] uint64_t time_of(uint64_t offset, const Record& record) const;

    const Role& learn_role(int32_t event);
    [[nodiscard]] const Role& role(int32_t event) const;

    // Returns the record's communicator and the member that logged it, and for a message also the peer. The
    // communicator is `no_index` if the peer is invalid.
    Endpoints learn_endpoints(uint64_t offset, const Record& record);
    [[nodiscard]] Endpoints endpoints(const Record& record) const;

    void learn_site(const SourceLocation& line);
    [[nodiscard]] uint32_t site(const SourceLocation& line) const;

    void learn_file(std::string_view name);
    [[nodiscard]] uint32_t file(std::string_view name) const;

    bool has_collective_records = false;
    uint64_t undefined_events = 0;

private:
    using Groups = std::pair<int32_t, int32_t>; // The two ids differ only for an intercommunicator.

    struct Group {
        std::map<int32_t, int32_t> world_ranks; // by rank
        int32_t size = 0;
    };

    void take(uint64_t offset, const Record& record);
    void take_membership(const Membership& member);
    void define(int32_t start, std::optional<int32_t> final, analysis::StateType type);
    void list_processes();
    [[nodiscard]] int32_t peer_group(const Record& record) const;
    void add_members(uint64_t offset, int32_t id, std::vector<uint32_t>& members);

    const LogFile& file_;
    analysis::Trace& trace_;
    std::unordered_map<int32_t, Role> roles_;
    std::map<std::tuple<std::string, std::string, std::string, bool>, uint32_t> states_;
    std::map<int32_t, Group> groups_;
    std::map<int32_t, int32_t> remote_groups_; // by intercommunicator
    int32_t last_intercommunicator_ = unknown_id;
    std::map<int32_t, analysis::TraceProcess> ranks_;
    std::unordered_map<int32_t, uint32_t> processes_; // by world rank
    std::map<Groups, uint32_t> communicators_;
    uint64_t members_left_ = 2 * uint64_t{most_ranks};
    std::map<uint64_t, double> shifts_{{0, 0}}; // a spill file's clock shifts, by the offset at which each begins
    int64_t origin_ = 0;
    std::map<std::pair<std::string, int32_t>, uint32_t> sites_;
    std::map<std::string, uint32_t, std::less<>> files_;
};

} // namespace iogauge::formats::clog2
