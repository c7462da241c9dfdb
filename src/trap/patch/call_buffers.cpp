#include "trap/patch/call_buffers.hpp"

#include "library/runtime/transfers.hpp"

#include <atomic>
#include <sys/shm.h>

namespace iogauge::trap {
namespace {

bool is_read(const BufferedCall& call) {
    return call.number == SYS_read || call.number == SYS_pread64;
}

} // namespace

// System V memory needs no descriptor in the program, and is freed with its last user once it has been removed.
std::unique_ptr<CallBuffers> CallBuffers::create(runtime::Process& process) {
    const int id = shmget(IPC_PRIVATE, sizeof(SharedCalls), 0600 | SHM_NORESERVE);
    if (id < 0)
        return nullptr;
    void* memory = shmat(id, nullptr, 0);
    shmctl(id, IPC_RMID, nullptr);
    if (memory == MAP_FAILED)
        return nullptr;
    return std::make_unique<CallBuffers>(process, id, *static_cast<SharedCalls*>(memory));
}

CallBuffers::CallBuffers(runtime::Process& process, int id, SharedCalls& shared)
    : process_(process), id_(id), shared_(shared) {
    shared_.mark = passing_mark;
    for (auto buffer = shared_.buffers.rbegin(); buffer != shared_.buffers.rend(); ++buffer)
        free_buffers_.push_back(&*buffer);
    process_.store.note(recording::buffers_calls);
}

CallBuffers::~CallBuffers() {
    process_.store.withdraw(recording::buffers_calls);
    shmdt(&shared_);
}

std::optional<uint64_t> CallBuffers::add_thread(int tid, runtime::Thread& thread) {
    if (free_buffers_.empty())
        return std::nullopt;
    CallBuffer& buffer = *free_buffers_.back();
    free_buffers_.pop_back();
    buffer.mark = passing_mark;
    buffer.written = buffer.in_flight = 0;
    buffer.limit = CallBuffer::capacity;
    writers_[tid] = {&thread, &buffer};
    return offset_of(tid);
}

std::optional<uint64_t> CallBuffers::offset_of(int tid) const {
    const auto* buffer = reinterpret_cast<char*>(buffer_of(tid));
    return buffer ? std::optional(buffer - reinterpret_cast<char*>(&shared_)) : std::nullopt;
}

void CallBuffers::remove_thread(int tid) {
    if (CallBuffer* buffer = buffer_of(tid)) {
        collect();
        writers_.erase(tid);
        free_buffers_.push_back(buffer);
    }
}

CallBuffer* CallBuffers::buffer_of(int tid) const {
    const auto found = writers_.find(tid);
    return found == writers_.end() ? nullptr : found->second.buffer;
}

void CallBuffers::hold(int tid, bool is_held) {
    if (const auto found = writers_.find(tid); found != writers_.end()) {
        Writer& writer = found->second;
        writer.is_held = is_held;
        store(writer.buffer->limit, is_held ? 0 : writer.collected + CallBuffer::capacity);
    }
}

Interval CallBuffers::time_of(const BufferedCall& call) const {
    return process_.options.level >= Level::time ? Interval{call.start, call.end} : Interval{};
}

void CallBuffers::count_until(Writer& writer, Ticks moment) {
    runtime::Thread& thread = *writer.thread;
    do {
        const BufferedCall call = writer.next();
        const bool failed = call.result < 0;
        const Transfer transfer{
            .direction = is_read(call) ? reading : writing,
            .fd = call.fd,
            .offset = call.number == SYS_read || call.number == SYS_write ? at_position : call.offset,
            .requested = call.size,
            .buffer = call.buffer,
            .outcome = {failed ? -1 : call.result, failed ? static_cast<int>(-call.result) : 0, time_of(call)}};
        if (!runtime::record_ordinary_transfer(thread, process_, transfer))
            runtime::record_transfer(thread, transfer);
        count(thread.totals->patched, transfer.outcome);
    } while (++writer.collected != writer.available && writer.next().end <= moment);
    thread.finish_call(nullptr);
}

size_t CallBuffers::collect() {
    // The processor could otherwise read the clock before the descriptors have been closed, and so leave out a call
    // that had ended by then.
    __builtin_ia32_lfence();
    // A call that ends later may follow one of another thread that this pass does not see yet.
    const Ticks horizon = now();
    std::atomic_thread_fence(std::memory_order_seq_cst);
    size_t calls = 0;
    for (auto& [tid, writer] : writers_) {
        // The program can overwrite its buffer, so nothing in it may lead the tracer astray.
        const uint64_t waiting = load(writer.buffer->written) - writer.collected;
        writer.available = writer.collected + (waiting <= CallBuffer::capacity ? waiting : 0);
        while (writer.available != writer.collected &&
               writer.buffer->calls[(writer.available - 1) % CallBuffer::capacity].end > horizon)
            --writer.available;
        calls += writer.available - writer.collected;
        if (writer.available != writer.collected)
            busy_.push_back(&writer);
    }
    const auto ends_later = [](const Writer* one, const Writer* other) { return one->next().end > other->next().end; };
    std::ranges::make_heap(busy_, ends_later);
    while (!busy_.empty()) {
        std::ranges::pop_heap(busy_, ends_later);
        Writer& writer = *busy_.back();
        count_until(writer, busy_.size() > 1 ? busy_.front()->next().end : horizon);
        if (writer.collected != writer.available) {
            std::ranges::push_heap(busy_, ends_later);
            continue;
        }
        busy_.pop_back();
        if (!writer.is_held)
            store(writer.buffer->limit, writer.collected + CallBuffer::capacity);
    }
    store(process_.store.header().complete_until, horizon);
    return calls;
}

runtime::SystemCall CallBuffers::current_call(int tid) const {
    const CallBuffer& buffer = *buffer_of(tid);
    const BufferedCall& call = buffer.calls[buffer.written % CallBuffer::capacity];
    return {.number = call.number, .outcome = {.time = {time_of(call).start, 0}}};
}

void CallBuffers::open(int fd) {
    if (fd < 0 || fd >= SharedCalls::most_descriptors || !process_.open_files.needs_no_inquiry(fd))
        return;
    if (exchange(shared_.is_descriptor_open[fd], 1) == 0)
        open_descriptors_.push_back(fd);
}

template <class Condition>
void CallBuffers::close_if(Condition condition) {
    std::erase_if(open_descriptors_, [&](int fd) {
        const bool closes = condition(fd);
        if (closes)
            exchange(shared_.is_descriptor_open[fd], 0);
        return closes;
    });
}

void CallBuffers::review() {
    close_if([&](int fd) { return !process_.open_files.needs_no_inquiry(fd); });
}

void CallBuffers::close(int fd) {
    close_if([=](int open) { return open == fd; });
}

void CallBuffers::close_appending() {
    close_if([&](int fd) {
        const runtime::Description* description = process_.descriptors.find(fd);
        return !description || (description->appends && description->has_position());
    });
}

void CallBuffers::close_all() {
    close_if([](int) { return true; });
}

// A read of a pipe or socket that is interrupted has taken nothing, and starts again. A write may be partly done.
bool CallBuffers::has_fragile_call() const {
    return std::ranges::any_of(writers_, [&](const auto& entry) {
        const CallBuffer& buffer = *entry.second.buffer;
        if (load(buffer.in_flight) == 0)
            return false;
        const BufferedCall& call = buffer.calls[load(buffer.written) % CallBuffer::capacity];
        const runtime::Description* description = process_.descriptors.find(call.fd);
        return !is_read(call) || !description ||
               (description->kind != FileKind::pipe && description->kind != FileKind::socket);
    });
}

} // namespace iogauge::trap
