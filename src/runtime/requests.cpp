#include "runtime/requests.hpp"

#include "runtime/transfers.hpp"

namespace iogauge::runtime {

struct PendingRequest {
    static constexpr uintptr_t unused = 0;
    static constexpr uintptr_t changing = 1;

    uintptr_t block = changing;
    uint64_t data = 0;
    PendingRequest* next = nullptr;
    uint32_t followers = 0;
    bool list_is_full = false; // of the first: a search has found no room, and no request has ended since
    Request request;
    // The descriptor may be closed before the result is collected.
    File* file = nullptr;
    FileKind kind = FileKind::unknown;
    uint32_t file_alignment = 0;
};

namespace {

PendingRequest*& bucket_of(Process& process, RequestKey key) {
    const uint64_t hash = (key.block ^ key.data << 20) * 0x9e3779b97f4a7c15 >> 32;
    return process.pending_requests[hash % std::size(process.pending_requests)];
}

PendingRequest* claim(PendingRequest* list, uintptr_t block, std::optional<uint64_t> data) {
    for (PendingRequest* pending = list; pending; pending = pending->next)
        if (load(pending->block) == block && (!data || pending->data == *data) &&
            replace_if(pending->block, block, PendingRequest::changing))
            return pending;
    return nullptr;
}

// A program that takes results straight from the kernel's ring leaves every request pending, so the lists must end.
PendingRequest* claim_room(Process& process, PendingRequest*& bucket) {
    constexpr uint32_t longest_list = 1024;
    PendingRequest* first = load(bucket);
    if (first && load(first->list_is_full))
        return nullptr;
    if (PendingRequest* unused = claim(first, PendingRequest::unused, std::nullopt))
        return unused;
    const uint32_t length = first ? first->followers + 1 : 0;
    if (length >= longest_list) {
        store(first->list_is_full, true);
        return nullptr;
    }
    auto* added = process.make<PendingRequest>();
    if (added) {
        added->followers = length;
        push_front(bucket, added, &PendingRequest::next);
    }
    return added;
}

std::optional<PendingRequest> take(Process& process, RequestKey key) {
    if (key.block <= PendingRequest::changing)
        return std::nullopt;
    PendingRequest* first = load(bucket_of(process, key));
    PendingRequest* pending = claim(first, key.block, key.data);
    if (!pending)
        return std::nullopt;
    const PendingRequest taken = *pending;
    store(pending->block, PendingRequest::unused);
    store(first->list_is_full, false);
    return taken;
}

} // namespace

void begin_request(Thread& thread, RequestKey key, const Request& request) {
    Process& process = *thread.process;
    PendingRequest* pending = claim_room(process, bucket_of(process, key));
    if (!pending) {
        fetch_add(process.store.header().uncounted_calls, 1);
        return;
    }
    const Description* description = process.examined(request.transfer.fd, 0);
    pending->data = key.data;
    pending->request = request;
    pending->file = description ? description->file : nullptr;
    pending->kind = description ? description->kind : FileKind::unknown;
    pending->file_alignment = description ? description->file_alignment : 0;
    store(pending->block, key.block);
}

void withdraw_request(Thread& thread, RequestKey key) {
    take(*thread.process, key);
}

void complete_request(Thread& thread, RequestKey key, int64_t result, int error, Ticks end) {
    const auto pending = take(*thread.process, key);
    if (!pending)
        return;
    Transfer call = pending->request.transfer;
    const Ticks start = call.outcome.time.start;
    call.outcome = {result, error, start != 0 && end != 0 ? Interval{start, end} : Interval{}};
    if (const auto sync = pending->request.sync) {
        record_sync_of(thread, call.outcome, pending->file, *sync);
        return;
    }
    if (call.direction == writing && result >= 0) {
        Process& process = *thread.process;
        process.doubt_sizes();
        Description* description = process.descriptors.find(call.fd);
        if (description && description->file == pending->file && description->has_position())
            call.offset = process.place(*description, call.fd, writing, call.offset, result, false);
    }
    record_placed_transfer(thread, call, pending->file, pending->kind, pending->file_alignment);
}

} // namespace iogauge::runtime
