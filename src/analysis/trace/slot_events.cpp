#include "analysis/trace/slot_events.hpp"

#include "model/event.hpp"

namespace iogauge::analysis {
namespace {

using recording::EventHead;
using recording::EventKind;
using Kind = TraceEvent::Kind;

uint32_t look_up(const std::unordered_map<uint32_t, uint32_t>& indices, uint64_t number) {
    const auto found = indices.find(static_cast<uint32_t>(number));
    return found == indices.end() ? no_index : found->second;
}

} // namespace

RegionType::RegionType(const recording::Record& name) {
    const auto stored = name.as<recording::RegionName>();
    this->name = text_of(name.characters(sizeof stored));
    kind = stored.kind <= MpiKind::io ? stored.kind : MpiKind::other;
    construct = stored.construct <= Construct::single ? stored.construct : Construct::none;
    family = construct == Construct::none ? StateFamily::region : StateFamily::openmp;
}

uint32_t StateTable::index_of(StateType type) {
    const auto [known, is_new] = by_name_.try_emplace(
        std::tuple(type.name, type.family, type.kind, type.construct, type.is_moment), states_.size());
    if (is_new)
        states_.push_back(std::move(type));
    return known->second;
}

uint32_t StateTable::of_io(IoOperation operation) {
    const auto number = static_cast<size_t>(operation);
    if (!io_[number])
        io_[number] = index_of({std::string(io_operation_names[number]), StateFamily::io});
    return *io_[number];
}

uint32_t StateTable::of(const TracedImage& image, EventHead head) {
    const bool is_mpi = head.detail == static_cast<uint32_t>(StateFamily::mpi);
    const bool is_moment = head.kind() == EventKind::mark;
    const uint32_t number = head.subject;
    const auto [known, is_new] =
        by_number_.try_emplace(std::tuple(is_mpi ? nullptr : &image, uint32_t{is_mpi}, number, is_moment), no_index);
    if (!is_new)
        return known->second;
    std::optional<StateType> type;
    if (is_mpi && number < mpi_functions().size())
        type = {mpi_functions()[number].name, StateFamily::mpi, mpi_functions()[number].kind};
    else if (!is_mpi && image.regions.contains(number))
        type = image.regions.at(number);
    if (type) {
        type->is_moment = is_moment;
        known->second = index_of(*type);
    }
    return known->second;
}

const TraceEvent* SlotEvents::next() {
    while (given_ == ready_.size()) {
        ready_.clear();
        given_ = 0;
        if (runs_.empty())
            return nullptr;
        if (recording::EventWords words{}; read_stored(words)) {
            if (image().stop == 0 || words[1] < image().stop)
                translate(words);
            continue;
        }
        leave_to(0, image().stop != 0 ? image().stop : image().end);
        runs_ = runs_.subspan(1);
        pieces_read_ = 0;
    }
    return &ready_[given_++];
}

bool SlotEvents::read_stored(recording::EventWords& words) {
    const SlotRun& run = runs_.front();
    for (;;) {
        if (words_read_ >= piece_.size()) {
            if (pieces_read_ == run.pieces.size())
                return false;
            recording::read_piece(image().stored, run.pieces[pieces_read_++], piece_);
            words_read_ = 0;
            continue;
        }
        // Zeroes are room that was taken but never written.
        const size_t length = std::bit_cast<EventHead>(piece_[words_read_]).words;
        const size_t first = std::exchange(words_read_, words_read_ + std::max<size_t>(length, 1));
        if (length != 0 && words_read_ <= piece_.size()) {
            std::copy_n(&piece_[first], length, words.begin());
            return true;
        }
    }
}

TraceEvent& SlotEvents::emit(Kind kind, Ticks time, uint32_t state) {
    latest_ = std::max(latest_, image().timebase.moment(time));
    return ready_.emplace_back(TraceEvent{.kind = kind, .time = latest_, .state = state});
}

void SlotEvents::leave_to(size_t depth, Ticks time) {
    for (; open_states_.size() > depth; open_states_.pop_back())
        emit(Kind::leave, time, open_states_.back()).unfinished = true;
}

// A call is stored when it ends, so one that a signal handler interrupted comes after the handler's. It is cut to fit.
void SlotEvents::translate_io(const recording::IoEvent& call) {
    if (call.operation > IoOperation::other)
        return;
    const uint32_t state = states_.of_io(call.operation);
    emit(Kind::enter, call.time.start, state);
    TraceEvent& leave = emit(Kind::leave, call.time.end, state);
    leave.site = look_up(image().sites, call.site);
    leave.io = {.operation = call.operation,
                .layer = call.through_stream ? IoLayer::stdio : IoLayer::posix,
                .file = look_up(image().files, call.file),
                .offset = call.offset == recording::IoEvent::no_offset ? std::nullopt : std::optional(call.offset),
                .bytes = call.failed ? 0 : call.size,
                .failed = call.failed,
                .error = call.failed ? static_cast<int>(call.size) : 0,
                .time = image().timebase.moments(call.time)};
}

void SlotEvents::translate(const recording::EventWords& words) {
    const auto head = std::bit_cast<EventHead>(words[0]);
    const EventKind kind = head.kind();
    const Ticks time = words[1];
    if (kind == EventKind::io)
        return translate_io(recording::IoEvent::decode(words));
    if (kind == EventKind::new_thread)
        return leave_to(0, 0);
    const bool has_state = kind == EventKind::enter || kind == EventKind::leave || kind == EventKind::mark;
    const uint32_t state = has_state ? states_.of(image(), head) : no_index;
    if (state == no_index)
        return;
    if (kind == EventKind::enter) {
        open_states_.push_back(state);
        emit(Kind::enter, time, state);
    } else if (kind == EventKind::mark) {
        emit(Kind::moment, time, state).value =
            head.words > 2 ? std::optional(static_cast<int64_t>(words[2])) : std::nullopt;
    } else if (const auto open = std::find(open_states_.rbegin(), open_states_.rend(), state);
               open != open_states_.rend()) { // a forked child leaves states that it never entered
        leave_to(open_states_.rend() - open, time);
        open_states_.pop_back();
        emit(Kind::leave, time, state).site = look_up(image().sites, words[2]);
    }
}

} // namespace iogauge::analysis
