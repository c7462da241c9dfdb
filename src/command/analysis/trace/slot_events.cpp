#include "command/analysis/trace/slot_events.hpp"

#include "core/recording/mpi_trace.hpp"

namespace iogauge::analysis {
namespace {

using recording::EventKind;
using Kind = TraceEvent::Kind;

uint32_t look_up(const std::unordered_map<uint32_t, uint32_t>& indices, uint64_t number) {
    const auto found = indices.find(static_cast<uint32_t>(number));
    return found == indices.end() ? no_index : found->second;
}

std::optional<uint64_t> if_known(uint64_t offset) {
    return offset == recording::IoEvent::no_offset ? std::nullopt : std::optional(offset);
}

uint32_t root_in(const Membership& own, uint64_t stored) {
    if (stored == recording::caller_is_root)
        return own.own_member;
    const uint64_t peer = stored - recording::first_peer_is_root;
    return peer < own.peers ? own.first_peer + static_cast<uint32_t>(peer) : no_index;
}

} // namespace

const TraceEvent* SlotEvents::next() {
    while (given_ == ready_.size()) {
        ready_.clear();
        given_ = 0;
        const StoredEvent* event = stored_.next();
        if (!event && !image_)
            return nullptr;
        if (!event || event->kind() != EventKind::receive || held_receives_.size() == deepest_nesting)
            release_receives();
        if (image_ && (!event || event->image != image_))
            leave_to(0, image_->stop != 0 ? image_->stop : image_->end);
        image_ = event ? event->image : nullptr;
        if (event)
            translate(*event);
    }
    return &ready_[given_++];
}

TraceEvent& SlotEvents::emit(Kind kind, uint64_t time, uint32_t state) {
    latest_ = std::max(latest_, time);
    TraceEvent& event = ready_.emplace_back();
    event.kind = kind;
    event.time = latest_;
    event.state = state;
    return event;
}

void SlotEvents::leave_to(size_t depth, Ticks time) {
    for (; open_states_.size() > depth; open_states_.pop_back())
        emit(Kind::leave, moment(time), open_states_.back()).unfinished = true;
    states_too_deep_ = 0;
    if (mpi_depth_ >= depth)
        mpi_depth_ = SIZE_MAX;
}

// A call is stored when it ends, so a call that a signal handler interrupted is stored after the handler's calls. Its
// state is shortened so that times never decrease.
void SlotEvents::translate_io(const StoredEvent& event) {
    const uint32_t state = context_.states.state_of(event);
    if (state == no_index)
        return;
    const auto& words = event.words;
    const auto call = recording::IoEvent::decode({words[0], words[1], words[2], words[3], words[4]});
    const Interval time = image_->timebase.moments(call.time);
    emit(Kind::enter, time.start, state);
    TraceEvent& leave = emit(Kind::leave, time.end, state);
    leave.site = look_up(image_->sites, call.site);
    leave.io = {.operation = call.operation,
                .layer = call.through_stream ? IoLayer::stdio : IoLayer::posix,
                .file = look_up(image_->files, call.file),
                .offset = if_known(call.offset),
                .bytes = call.failed ? 0 : call.size,
                .failed = call.failed,
                .error = call.failed ? static_cast<int>(call.size) : 0,
                .time = time};
}

void SlotEvents::enter(const StoredEvent& event) {
    const uint32_t state = context_.states.state_of(event);
    if (state == no_index)
        return;
    // If an MPI call is still open, its error handler is running or has jumped out of it, so that call is ended here.
    if (event.is_of_mpi() && mpi_depth_ != SIZE_MAX)
        leave_to(mpi_depth_, 0);
    if (event.is_of_mpi()) {
        mpi_depth_ = open_states_.size();
        details_ = {};
    } else if (open_states_.size() >= deepest_nesting) {
        ++states_too_deep_;
        return;
    }
    open_states_.push_back(state);
    emit(Kind::enter, moment(event.time()), state);
}

void SlotEvents::leave(const StoredEvent& event) {
    const uint32_t state = context_.states.state_of(event);
    if (state != no_index && states_too_deep_ != 0 && !event.is_of_mpi()) {
        --states_too_deep_;
        return;
    }
    const auto open = std::find(open_states_.rbegin(), open_states_.rend(), state);
    if (open == open_states_.rend()) // a forked child leaves states that it never entered
        return;
    if (open != open_states_.rbegin())
        leave_to(open_states_.rend() - open, event.time());
    open_states_.pop_back();
    TraceEvent& leave = emit(Kind::leave, moment(event.time()), state);
    leave.site = event.words[2] != 0 ? look_up(image_->sites, event.words[2]) : no_index;
    if (!event.is_of_mpi())
        return;
    mpi_depth_ = SIZE_MAX;
    if (details_.io)
        details_.io->time.end = moment(event.time());
    leave.io = details_.io;
    leave.collective = details_.collective;
    leave.other_bytes = details_.other_bytes;
    leave.awaited_arrow = details_.awaited_arrow;
}

void SlotEvents::mark(const StoredEvent& event) {
    if (const uint32_t state = context_.states.state_of(event); state != no_index)
        emit(Kind::moment, moment(event.time()), state).value =
            event.head.words > 2 ? std::optional(static_cast<int64_t>(event.words[2])) : std::nullopt;
}

void SlotEvents::send(const StoredEvent& event) {
    if (auto message = event.message()) {
        message->arrow = context_.arrows.of_send(location_, event);
        emit(Kind::send, moment(event.time())).message = *message;
    }
}

void SlotEvents::receive(const StoredEvent& event) {
    auto message = event.message();
    if (!message)
        return;
    message->arrow = context_.arrows.of_receive(location_, event);
    message->posted = moment(event.words[4] != 0 ? std::min(event.words[4], event.time()) : event.time());
    const uint64_t sent = message->arrow ? context_.arrows.sent(*message->arrow) : 0;
    if (context_.arrows_to_receive_start)
        held_receives_.emplace_back(std::max(message->posted, sent), *message);
    else
        emit(Kind::receive, std::max(moment(event.time()), sent)).message = *message;
}

// The held receives are sorted by time, because one call may complete several receives in any order.
void SlotEvents::release_receives() {
    if (held_receives_.empty())
        return;
    std::stable_sort(held_receives_.begin(), held_receives_.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [time, message] : held_receives_)
        emit(Kind::receive, time).message = message;
    held_receives_.clear();
}

void SlotEvents::take_detail(const StoredEvent& event) {
    const auto& words = event.words;
    if (event.kind() == EventKind::other_bytes) {
        details_.other_bytes = {words[2], words[3]};
    } else if (event.kind() == EventKind::awaited_send) {
        details_.awaited_arrow = context_.arrows.of_send(location_, event);
    } else if (event.kind() == EventKind::collective) {
        if (const Membership* own = event.membership())
            details_.collective = {own->communicator, root_in(*own, words[2]), {words[3], words[4]}};
        else
            details_.other_bytes = {words[3], words[4]};
    } else if (event.kind() == EventKind::file_access) {
        details_.io = {.operation = std::min(static_cast<IoOperation>(event.head.detail % recording::failed_access),
                                             IoOperation::other),
                       .layer = IoLayer::mpiio,
                       .file = look_up(image_->files, event.head.subject),
                       .offset = if_known(words[2]),
                       .bytes = words[3],
                       .failed = event.head.detail >= recording::failed_access,
                       .time = {moment(event.time())}};
    }
}

void SlotEvents::translate(const StoredEvent& event) {
    switch (event.kind()) {
    case EventKind::io:
        return translate_io(event);
    case EventKind::enter:
        return enter(event);
    case EventKind::leave:
        return leave(event);
    case EventKind::mark:
        return mark(event);
    case EventKind::send:
        return send(event);
    case EventKind::receive:
        return receive(event);
    case EventKind::new_thread:
        return leave_to(0, 0);
    default:
        return take_detail(event);
    }
}

} // namespace iogauge::analysis
