#include "command/formats/clog2/catalogue.hpp"

#include "command/analysis/mpi.hpp"
#include "command/formats/clog2/cargo.hpp"
#include "command/formats/clog2/mpe_ids.hpp"

#include <fmt/format.h>

namespace iogauge::formats::clog2 {
namespace {

using analysis::no_index;
using analysis::StateType;
using Kind = analysis::TraceEvent::Kind;

template <class Definition>
StateType type_of(const Definition& definition) {
    return {.name = std::string(definition.name.view()),
            .colour = std::string(definition.colour.view()),
            .cargo_format = std::string(definition.format.view())};
}

// CLOG2 does not store a state's family, so it is inferred from the name and the format. Returns the I/O operation, if
// the state is one.
std::optional<IoOperation> classify(StateType& type) {
    const auto* io_name = std::find(io_operation_names.begin(), io_operation_names.end(), type.name);
    const bool has_io_cargo = type.cargo_format == io_format;
    if (io_name != io_operation_names.end() && has_io_cargo) {
        type.family = StateFamily::io;
        return static_cast<IoOperation>(io_name - io_operation_names.begin());
    }
    if (!type.name.starts_with("MPI_"))
        return std::nullopt;
    const auto function = analysis::mpi_function_named(type.name);
    if (function)
        type.kind = mpi_functions()[*function].kind;
    if (function || library_state_of(type.name))
        type.family = StateFamily::mpi;
    if (type.kind != MpiKind::io || !has_io_cargo)
        return std::nullopt;
    for (const IoOperation operation : {IoOperation::read, IoOperation::write, IoOperation::open, IoOperation::close,
                                        IoOperation::seek, IoOperation::sync})
        if (type.name.find(io_operation_names[static_cast<size_t>(operation)]) != std::string::npos)
            return operation;
    return IoOperation::other;
}

template <class Map, class Key>
uint32_t index_in(const Map& indices, const Key& key) {
    const auto found = indices.find(key);
    return found == indices.end() ? no_index : found->second;
}

} // namespace

Catalogue::Catalogue(const LogFile& file, analysis::Trace& trace) : file_(file), trace_(trace) {
    groups_[world_id].size = file.preamble.ranks;
    if (const auto stop = file.for_each_record([&](uint64_t offset, const Record& record) { take(offset, record); }))
        trace.notes.push_back(
            fmt::format("the file is truncated: its records stop at offset {}, and the rest is missing", *stop));
    if (!file.preamble.merged)
        trace.notes.emplace_back("this is one rank's spill file, which MPE had not merged with the others");
    list_processes();
}

void Catalogue::take(uint64_t offset, const Record& record) {
    if (record.place.communicator == world_id)
        ranks_.try_emplace(record.place.rank);
    switch (record.type) {
    case Type::message: {
        // A peer that left no records still has a place among the members.
        const int32_t peer = record.as<MessageEnd>().peer_rank;
        Group& group = groups_[peer_group(record)];
        if (peer < file_.preamble.ranks)
            group.size = std::max(group.size, peer + 1);
        break;
    }
    case Type::state_definition: {
        const auto state = record.as<StateDefinition>();
        define(state.start, state.final, type_of(state));
        break;
    }
    case Type::event_definition:
        define(record.as<EventDefinition>().event, std::nullopt, type_of(record.as<EventDefinition>()));
        break;
    case Type::membership:
        take_membership(record.as<Membership>());
        break;
    case Type::collective:
        has_collective_records = true;
        break;
    case Type::time_shift: {
        // A merged file's times are corrected already.
        const double shift = record.as<TimeShift>().seconds;
        const int64_t added = file_.checked_time(file_.preamble.merged ? -shift : shift, offset);
        if (!file_.preamble.merged)
            shifts_[offset] = shift;
        if (record.place.communicator == world_id)
            ranks_[record.place.rank].clock_shift = added;
        break;
    }
    default:
        break;
    }
    origin_ = std::min(origin_, file_.checked_time(record.time + shifts_.rbegin()->second, offset));
}

void Catalogue::take_membership(const Membership& member) {
    if (member.kind == Membership::remote)
        remote_groups_[last_intercommunicator_] = member.communicator;
    if (member.kind == Membership::freed || member.kind == Membership::remote)
        return;
    if (member.kind == Membership::inter)
        last_intercommunicator_ = member.communicator;
    Group& group = groups_[member.communicator];
    group.world_ranks[member.rank] = member.world_rank;
    group.size = std::max(group.size, member.rank + 1);
    members_left_ += 4;
    analysis::TraceProcess& process = ranks_[member.world_rank];
    if (member.kind == Membership::self)
        process.host.assign(member.global_id.host, strnlen(member.global_id.host, sizeof member.global_id.host));
}

void Catalogue::list_processes() {
    for (auto& [rank, process] : ranks_) {
        process.rank = rank;
        processes_.emplace(rank, trace_.processes.size());
        trace_.processes.push_back(std::move(process));
        groups_[world_id].world_ranks[rank] = rank;
    }
}

void Catalogue::define(int32_t start, std::optional<int32_t> final, StateType type) {
    if (final == start)
        final.reset();
    type.is_moment = !final;
    Role role{final ? Kind::enter : Kind::moment, start, no_index, type.cargo_format, classify(type)};
    const auto [known, is_new] =
        states_.try_emplace({type.name, type.colour, type.cargo_format, type.is_moment}, trace_.states.size());
    // Cargo in one of iogauge's own formats is decoded into the event's fields, so the state needs no cargo format.
    if (role.operation || role.format == collective_format || role.format == value_format)
        type.cargo_format.clear();
    if (is_new)
        trace_.states.push_back(std::move(type));
    role.state = known->second;
    roles_[start] = role;
    if (final) {
        role.kind = Kind::leave;
        roles_[*final] = role;
    }
}

const Role& Catalogue::learn_role(int32_t event) {
    if (const auto known = roles_.find(event); known != roles_.end())
        return known->second;
    const int32_t start = event & ~1;
    const bool is_paired = event >= 0 && event < first_user_solo_event && !roles_.contains(event ^ 1);
    StateType type{is_paired ? library_state_name(start / 2) : library_event_name(event)};
    if (type.name == "MPI_Alltoall" || type.name == "MPI_Alltoallv")
        type.cargo_format = all_to_all_format;
    if (type.name.empty()) {
        type.name = is_paired ? fmt::format("state {}-{}", start, start + 1) : fmt::format("event {}", event);
        ++undefined_events;
    }
    define(is_paired ? start : event, is_paired ? std::optional(start + 1) : std::nullopt, std::move(type));
    return roles_.at(event);
}

const Role& Catalogue::role(int32_t event) const {
    const auto known = roles_.find(event);
    if (known == roles_.end())
        file_.refuse("it changed while it was read");
    return known->second;
}

std::optional<uint32_t> Catalogue::process_of(Place place) const {
    const auto group = groups_.find(place.communicator);
    if (group == groups_.end())
        return std::nullopt;
    const auto member = group->second.world_ranks.find(place.rank);
    return member == group->second.world_ranks.end() ? std::nullopt : std::optional(processes_.at(member->second));
}

uint64_t Catalogue::time_of(uint64_t offset, const Record& record) const {
    const double shift = std::prev(shifts_.upper_bound(offset))->second;
    return file_.checked_time(record.time + shift, offset) - origin_;
}

// In a spill file the peer's communicator may be unknown, because MPE fills it in only when it merges the ranks' files.
int32_t Catalogue::peer_group(const Record& record) const {
    const int32_t own = record.place.communicator;
    if (record.type != Type::message)
        return own;
    if (const int32_t peer = record.as<MessageEnd>().peer_communicator; peer != unknown_id)
        return peer;
    const auto remote = remote_groups_.find(own);
    return remote == remote_groups_.end() ? own : remote->second;
}

void Catalogue::add_members(uint64_t offset, int32_t id, std::vector<uint32_t>& members) {
    const Group& group = groups_[id];
    if (group.size > static_cast<int64_t>(members_left_))
        file_.damaged(offset, "its communicators have millions of members that it says nothing of");
    members_left_ -= group.size;
    const size_t first = members.size();
    members.resize(first + group.size, no_index);
    for (const auto& [rank, world_rank] : group.world_ranks)
        members[first + rank] = processes_.at(world_rank);
}

Endpoints Catalogue::learn_endpoints(uint64_t offset, const Record& record) {
    const int32_t own = record.place.communicator;
    const int32_t peer = peer_group(record);
    const int32_t peer_rank = record.type == Type::message ? record.as<MessageEnd>().peer_rank : 0;
    if (peer < 0 || peer_rank < 0 || peer_rank >= file_.preamble.ranks)
        return {};
    const Groups groups = std::minmax(own, peer);
    const auto [known, is_new] = communicators_.try_emplace(groups, trace_.communicators.size());
    if (is_new) {
        analysis::Communicator& communicator = trace_.communicators.emplace_back();
        communicator.name = own != peer       ? fmt::format("intercommunicator {}-{}", groups.first, groups.second)
                            : own == world_id ? "MPI_COMM_WORLD"
                                              : fmt::format("communicator {}", own);
        add_members(offset, groups.first, communicator.members);
        if (own != peer) {
            communicator.first_group = communicator.members.size();
            add_members(offset, groups.second, communicator.members);
        }
    }
    return endpoints(record);
}

Endpoints Catalogue::endpoints(const Record& record) const {
    const int32_t own = record.place.communicator;
    const int32_t peer = peer_group(record);
    const uint32_t index = index_in(communicators_, Groups(std::minmax(own, peer)));
    if (index == no_index)
        return {};
    const auto first_group = static_cast<uint32_t>(trace_.communicators[index].first_group);
    const int32_t peer_rank = record.type == Type::message ? record.as<MessageEnd>().peer_rank : 0;
    return {index, record.place.rank + (own > peer ? first_group : 0), peer_rank + (peer > own ? first_group : 0)};
}

void Catalogue::learn_site(const SourceLocation& line) {
    if (sites_.try_emplace({std::string(line.file.view()), line.line}, trace_.sites.size()).second)
        trace_.sites.push_back({std::string(line.file.view()), static_cast<uint32_t>(std::max(line.line, 0)), ""});
}

uint32_t Catalogue::site(const SourceLocation& line) const {
    return index_in(sites_, std::pair(std::string(line.file.view()), line.line));
}

void Catalogue::learn_file(std::string_view name) {
    if (!name.empty() && !files_.contains(name)) {
        files_.emplace(name, trace_.files.size());
        trace_.files.emplace_back(name);
    }
}

uint32_t Catalogue::file(std::string_view name) const {
    return index_in(files_, name);
}

} // namespace iogauge::formats::clog2
