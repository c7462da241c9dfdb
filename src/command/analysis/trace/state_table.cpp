#include "command/analysis/trace/state_table.hpp"

#include "core/base/text.hpp"
#include "core/model/event.hpp"

namespace iogauge::analysis {
namespace {

using recording::EventKind;

size_t operation_in(const StoredEvent& event) {
    return static_cast<size_t>(recording::IoEvent::decode({event.words[0]}).operation);
}

} // namespace

StateType region_type(const recording::Record& name, bool is_moment) {
    const auto stored = name.as<recording::RegionName>();
    const Construct construct = stored.construct <= Construct::single ? stored.construct : Construct::none;
    return {.name = std::string(text_of(name.characters(sizeof stored))),
            .family = construct == Construct::none ? StateFamily::region : StateFamily::openmp,
            .kind = stored.kind <= MpiKind::io ? stored.kind : MpiKind::other,
            .construct = construct,
            .is_moment = is_moment};
}

StateTable::StateTable(std::vector<StateType>& states)
    : states_(states), io_(io_operation_names.size(), no_index), mpi_(mpi_functions().size(), no_index) {}

uint32_t StateTable::index_of(StateType type) {
    const auto [known, is_new] = by_name_.try_emplace(
        std::tuple(type.name, type.family, type.kind, type.construct, type.is_moment), states_.size());
    if (is_new)
        states_.push_back(std::move(type));
    return known->second;
}

void StateTable::define_state_of(const StoredEvent& event, const RegionNames& names, TracedImage& image) {
    const bool is_moment = event.kind() == EventKind::mark;
    const uint32_t number = event.head.subject;
    if (event.kind() == EventKind::io) {
        if (const size_t operation = operation_in(event); operation < io_.size() && io_[operation] == no_index)
            io_[operation] = index_of({std::string(io_operation_names[operation]), StateFamily::io});
    } else if ((event.kind() == EventKind::enter || is_moment) && state_of(event) == no_index) {
        if (event.is_of_mpi() && !is_moment && number < mpi_.size())
            mpi_[number] = index_of({mpi_functions()[number].name, StateFamily::mpi, mpi_functions()[number].kind});
        else if (const auto name = names.find(number); !event.is_of_mpi() && name != names.end())
            (is_moment ? image.moments : image.regions).emplace(number, index_of(region_type(name->second, is_moment)));
    }
}

uint32_t StateTable::state_of(const StoredEvent& event) const {
    if (event.kind() == EventKind::io)
        return operation_in(event) < io_.size() ? io_[operation_in(event)] : no_index;
    const bool is_moment = event.kind() == EventKind::mark;
    const uint32_t number = event.head.subject;
    if (event.is_of_mpi())
        return !is_moment && number < mpi_.size() ? mpi_[number] : no_index;
    const auto& states = is_moment ? event.image->moments : event.image->regions;
    const auto found = states.find(number);
    return found == states.end() ? no_index : found->second;
}

} // namespace iogauge::analysis
