#include "command/analysis/trace/communicator_table.hpp"

#include "core/model/event.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

using recording::CommunicatorRecord;

std::string name_of(const CommunicatorRecord& record, size_t index) {
    if (record.origin == CommunicatorRecord::world)
        return "MPI_COMM_WORLD";
    if (record.origin == CommunicatorRecord::self)
        return "MPI_COMM_SELF";
    if (record.origin == CommunicatorRecord::made && record.maker < mpi_functions().size())
        return fmt::format("{} {}", mpi_functions()[record.maker].name, index);
    return fmt::format("communicator {}", index);
}

} // namespace

// A script may launch several MPI jobs in turn. The k-th process with a given rank and job size is taken to belong to
// the k-th job of that size.
uint32_t CommunicatorTable::world_of(const MpiProcess& process) {
    const uint32_t run = runs_of_rank_[{process.size, process.rank}]++;
    return worlds_.try_emplace({process.size, run}, worlds_.size()).first->second;
}

void CommunicatorTable::add(uint32_t process, TracedImage& image, const recording::ProcessFile& file,
                            bool has_own_messages) {
    if (has_own_messages)
        with_own_messages_.emplace_back(process, &image);
    if (!file.mpi || (file.mpi->process.flags & MpiProcess::initialised) == 0)
        return;
    const uint32_t world = world_of(file.mpi->process);
    for (const recording::Record& record : file.records_of(recording::Kind::communicator)) {
        const auto stored = record.as<CommunicatorRecord>();
        if (stored.rank < stored.size && record.tag.subject != recording::programs_own_communicator)
            claims_.push_back({stored, &image, process, static_cast<uint32_t>(record.tag.subject), world});
    }
}

bool CommunicatorTable::reserve_members(uint64_t members) {
    if (members > members_left_)
        return false;
    members_left_ -= members;
    return true;
}

void CommunicatorTable::define_programs_own(Trace& trace) {
    const auto ranks = static_cast<uint32_t>(trace.processes.back().rank) + 1;
    if (with_own_messages_.empty() || !reserve_members(ranks))
        return;
    const auto index = static_cast<uint32_t>(trace.communicators.size());
    auto& members = trace.communicators.emplace_back(Communicator{programs_own_messages, {}}).members;
    members.resize(ranks, no_index);
    for (uint32_t process = 0; process < trace.processes.size(); ++process)
        members[trace.processes[process].rank] = process;
    for (const auto& [process, image] : with_own_messages_) {
        const auto rank = static_cast<uint32_t>(trace.processes[process].rank);
        members[rank] = process; // If a rank has several processes, one with messages is preferred.
        image->communicators[recording::programs_own_communicator] = {index, rank, 0, ranks};
    }
}

void CommunicatorTable::finish(Trace& trace) {
    // The total number of members is limited, because members that left no record take memory too, and a damaged record
    // can claim any size.
    constexpr uint64_t most_absent_members = 1 << 23;
    members_left_ = most_absent_members + 4 * claims_.size();
    std::map<std::tuple<uint32_t, uint64_t, uint32_t, uint32_t>, uint32_t> indices;
    bool any_unseen = false;
    for (const auto& [record, image, process, number, world] : claims_) {
        const bool is_inter = record.remote_size != 0;
        const bool is_second = is_inter && record.in_second_group != 0;
        const uint32_t first_group = is_second ? record.remote_size : record.size;
        const uint32_t second_group = is_second ? record.size : record.remote_size;
        const auto [known, is_new] = indices.try_emplace({world, record.name, first_group, second_group}, no_index);
        if (is_new && reserve_members(uint64_t{first_group} + second_group)) {
            known->second = static_cast<uint32_t>(trace.communicators.size());
            trace.communicators.push_back({name_of(record, known->second),
                                           std::vector<uint32_t>(first_group + second_group, no_index),
                                           is_inter ? first_group : 0});
            any_unseen |= record.origin == CommunicatorRecord::unseen;
        }
        if (known->second == no_index)
            continue;
        const uint32_t own = (is_second ? first_group : 0) + record.rank;
        uint32_t& member = trace.communicators[known->second].members[own];
        if (member != no_index && member != process)
            continue;
        member = process;
        image->communicators[number] = {known->second, own, is_inter && !is_second ? first_group : 0,
                                        is_inter ? record.remote_size : record.size};
    }
    claims_ = {};
    define_programs_own(trace);
    if (any_unseen)
        trace.notes.emplace_back("some communicators are known only by their members, so those with the same members "
                                 "count as one: they come from spawning, connecting, or a function that is not traced");
}

} // namespace iogauge::analysis
