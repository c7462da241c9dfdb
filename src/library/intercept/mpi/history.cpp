#include "library/intercept/mpi/history.hpp"

#include "core/recording/mpi_trace.hpp"
#include "library/intercept/mpi/communicators.hpp"
#include "library/runtime/call_sites.hpp"
#include "library/runtime/trace.hpp"

#include <cstring>

namespace iogauge::intercept::mpi {
namespace {

using recording::EventKind;
using runtime::append_event;

constexpr auto family = static_cast<uint32_t>(StateFamily::mpi);

uint32_t detail_of(const Address& address) {
    return address.partitioned ? recording::partitioned_message : 0;
}

int field_of(const void* status, size_t offset) {
    int value = 0;
    std::memcpy(&value, static_cast<const char*>(status) + offset, sizeof value);
    return value;
}

uint64_t stored_root(const int* root) {
    if (root && *root >= 0)
        return recording::first_peer_is_root + static_cast<uint64_t>(*root);
    return root && *root == back_end.root ? recording::caller_is_root : recording::no_root;
}

} // namespace

void History::enter(Ticks start) {
    start_ = start;
    if (is_traced())
        append_event(thread_, EventKind::enter, family, function_, start);
}

void History::leave(Ticks end, bool failed) {
    const uint32_t site =
        thread_.keeps_call_sites && !is_paused_
            ? runtime::charge_call_site(thread_, {StateFamily::mpi, function_, file_,
                                                  counted(reading) + counted(writing) + completed_bytes_,
                                                  Interval{start_, end}.length(), failed})
            : 0;
    if (!is_traced())
        return;
    const auto untraced = [&](Direction way) { return counted(way) - std::min(counted(way), traced_[way]); };
    if (untraced(reading) != 0 || untraced(writing) != 0)
        append_event(thread_, EventKind::other_bytes, 0, 0, end, untraced(reading), untraced(writing));
    if (site != 0)
        append_event(thread_, EventKind::leave, family, function_, end, site);
    else
        append_event(thread_, EventKind::leave, family, function_, end);
}

Address History::address_of(Envelope envelope) const {
    const bool is_message = is_traced() && envelope.peer != back_end.proc_null;
    return {is_message ? number_of(envelope.comm) : 0, envelope.peer, envelope.tag};
}

void History::send(Address address, uint64_t bytes) {
    last_send_ = {};
    if (address.communicator == 0)
        return;
    traced_[writing] += bytes;
    last_send_ = {Posting::sends, static_cast<uint16_t>(thread_.index), address, thread_.mpi->traced_sends++};
    append_event(thread_, EventKind::send, detail_of(address), address.communicator, start_,
                 recording::peer_and_tag(address.peer, address.tag), bytes);
}

Posting History::post_receive(Address address) {
    if (address.communicator == 0)
        return {};
    // Receives are matched in the order of these timestamps, so each must be later than the one before.
    Ticks& latest = thread_.mpi->last_posting;
    latest = std::max(latest + 1, start_);
    return {Posting::receives, 0, address, latest};
}

Posting History::post_receive_of(Address address, uint64_t bytes) {
    if (address.communicator == 0 || address.peer < 0 || address.tag < 0) // only a status resolves a wildcard
        return {};
    Posting posting = post_receive(address);
    posting.action = Posting::receives_without_status;
    posting.bytes = bytes;
    traced_[reading] += bytes;
    return posting;
}

void History::trace_receive(const Posting& posting, const void* status, Ticks end) const {
    Address from = posting.address;
    uint64_t bytes = posting.bytes;
    if (posting.action == Posting::receives) {
        from.peer = field_of(status, back_end.source_offset);
        from.tag = field_of(status, back_end.tag_offset);
        bytes = back_end.bytes_in(status);
    } else if (posting.action != Posting::receives_without_status) {
        return;
    }
    append_event(thread_, EventKind::receive, detail_of(from), from.communicator, end,
                 recording::peer_and_tag(from.peer, from.tag), bytes, posting.order);
}

void History::receive(const Posting& posting, const void* status, Ticks end) {
    if (posting.action == Posting::receives)
        traced_[reading] = counted(reading);
    trace_receive(posting, status, end);
}

void History::complete(const Posting& posting, const void* status, uint64_t bytes, Ticks end) {
    completed_bytes_ += bytes;
    if (is_traced())
        trace_receive(posting, status, end);
}

void History::await_send(const Posting& posting, Ticks end) const {
    if (posting.action == Posting::sends && posting.thread == thread_.index)
        append_event(thread_, EventKind::awaited_send, 0, 0, end, posting.order);
}

void History::collective(Handle comm, const int* root, Ticks end) {
    const uint32_t communicator = is_traced() ? number_of(comm) : 0;
    if (communicator == 0)
        return;
    traced_ = {counted(reading), counted(writing)};
    append_event(thread_, EventKind::collective, 0, communicator, end, stored_root(root), traced_[reading],
                 traced_[writing]);
}

void History::access(IoOperation operation, const runtime::File* file, int64_t offset, uint64_t bytes, bool failed) {
    file_ = file;
    if (!is_traced())
        return;
    traced_ = {counted(reading), counted(writing)};
    append_event(thread_, EventKind::file_access,
                 static_cast<uint32_t>(operation) + (failed ? recording::failed_access : 0),
                 file ? file->number : recording::IoEvent::no_file, start_, offset, bytes);
}

} // namespace iogauge::intercept::mpi
