#include "library/runtime/requests.hpp"

#include "library/runtime/transfers.hpp"

namespace iogauge::runtime {

struct PendingRequest {
    static constexpr uintptr_t unused = 0;
    static constexpr uintptr_t changing = 1;

    uintptr_t block = changing;
    uint64_t data = 0;
    PendingRequest* next = nullptr;
    Request request;
    Target target;
};

namespace {

PendingRequests::List& list_of(Process& process, RequestKey key) {
    return process.requests.lists[hash_index(hash_in(key.block, key.data), PendingRequests::list_bits)];
}

PendingRequest* claim(PendingRequest* list, uintptr_t block, std::optional<uint64_t> data) {
    for (PendingRequest* pending = list; pending; pending = pending->next)
        if (load(pending->block) == block && (!data || pending->data == *data) &&
            replace_if(pending->block, block, PendingRequest::changing))
            return pending;
    return nullptr;
}

// A program that takes results straight from the kernel's ring leaves every request pending, so their number
// needs a limit.
PendingRequest* claim_entry(Process& process, PendingRequests::List& list) {
    constexpr uint32_t most_requests = 1 << 17;
    if (load(list.unused) > 0) {
        if (PendingRequest* unused = claim(load(list.first), PendingRequest::unused, std::nullopt)) {
            fetch_add(list.unused, -1);
            return unused;
        }
    }
    auto* added = load(process.requests.count) < most_requests ? process.make<PendingRequest>() : nullptr;
    if (added) {
        fetch_add(process.requests.count, 1);
        push_front(list.first, added, &PendingRequest::next);
    }
    return added;
}

std::optional<PendingRequest> take(Process& process, RequestKey key) {
    if (key.block <= PendingRequest::changing)
        return std::nullopt;
    PendingRequests::List& list = list_of(process, key);
    PendingRequest* pending = claim(load(list.first), key.block, key.data);
    if (!pending)
        return std::nullopt;
    const PendingRequest taken = *pending;
    store(pending->block, PendingRequest::unused);
    fetch_add(list.unused, 1);
    return taken;
}

} // namespace

void record_finished_transfer(Thread& thread, const Target& target, Transfer& call) {
    call.fd = target.fd;
    if (target.kind > FileKind::block_device) // The kernel ignores the offset.
        call.offset = at_position;
    Process& process = *thread.process;
    Description* description = process.descriptors.find(call.fd);
    const bool has_place = description && description->file == target.file.file && description->has_position();
    // Requests that append may be done in any order, so the kernel is asked where the file ends now.
    if (call.direction == writing && IOGAUGE_UNLIKELY(!has_place || call.appends || description->appends))
        process.open_files.invalidate_sizes();
    if (IOGAUGE_LIKELY(has_place) && record_ordinary_transfer(thread, process, call))
        return;
    if (has_place && !call.outcome.failed())
        call.offset = process.open_files.place(thread, *description, call);
    record_placed_transfer(thread, call, target.file, target.kind, target.file_alignment);
}

void begin_request(Thread& thread, RequestKey key, const Request& request) {
    Process& process = *thread.process;
    PendingRequest* pending = claim_entry(process, list_of(process, key));
    if (!pending) {
        fetch_add(process.store.header().uncounted_calls, 1);
        return;
    }
    pending->data = key.data;
    pending->request = request;
    pending->target.look_up(process, request.transfer.fd);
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
    if (const auto sync = pending->request.sync)
        record_sync_of(thread, call.outcome, pending->target.file, *sync);
    else
        record_finished_transfer(thread, pending->target, call);
}

bool has_uncollected_results(const Process& process) {
    for (const PendingRequests::List& list : process.requests.lists)
        for (const PendingRequest* pending = load(list.first); pending; pending = pending->next)
            if (load(pending->block) > PendingRequest::changing &&
                pending->request.transfer.route == Route::unaccounted)
                return true;
    return false;
}

} // namespace iogauge::runtime
