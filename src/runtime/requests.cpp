#include "runtime/requests.hpp"

#include "runtime/transfers.hpp"

namespace iogauge::runtime {

struct PendingRequest {
    static constexpr uintptr_t unused = 0;
    static constexpr uintptr_t changing = 1;

    uintptr_t block = changing;
    uint64_t data = 0;
    PendingRequest* next = nullptr;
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

std::optional<PendingRequest> take(Process& process, RequestKey key) {
    if (key.block <= PendingRequest::changing)
        return std::nullopt;
    PendingRequest* pending = claim(load(bucket_of(process, key)), key.block, key.data);
    if (!pending)
        return std::nullopt;
    const PendingRequest taken = *pending;
    store(pending->block, PendingRequest::unused);
    return taken;
}

} // namespace

void begin_request(Thread& thread, RequestKey key, const Request& request) {
    Process& process = *thread.process;
    PendingRequest*& bucket = bucket_of(process, key);
    PendingRequest* pending = claim(load(bucket), PendingRequest::unused, std::nullopt);
    if (!pending) {
        if (!(pending = process.make<PendingRequest>())) {
            fetch_add(process.store.header().uncounted_calls, 1);
            return;
        }
        push_front(bucket, pending, &PendingRequest::next);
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
