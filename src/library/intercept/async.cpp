#include "library/intercept/async.hpp"

#include "library/runtime/requests.hpp"

namespace iogauge::intercept {
namespace {

runtime::RequestKey key_of(const aiocb* block) {
    return {.block = reinterpret_cast<uintptr_t>(block)};
}

} // namespace

void begin_aio(Thread& thread, const aiocb* block, int operation) {
    if (!block)
        return;
    // The program may have learnt of this block's last request by a signal, and never asked for the result.
    collect_aio(thread, &block, 1);
    runtime::Request request{{.direction = operation == LIO_READ ? reading : writing,
                              .fd = block->aio_fildes,
                              .offset = block->aio_offset,
                              .requested = block->aio_nbytes,
                              .buffer = reinterpret_cast<uintptr_t>(block->aio_buf),
                              .outcome = {.time = {.start = start_clock()}}},
                             std::nullopt};
    if (operation == sync_all || operation == sync_data)
        request.sync = operation == sync_all ? runtime::Sync::fsync : runtime::Sync::fdatasync;
    runtime::begin_request(thread, key_of(block), request);
}

void withdraw_aio(Thread& thread, const aiocb* block) {
    runtime::withdraw_request(thread, key_of(block));
}

void collect_aio(Thread& thread, const aiocb* const* blocks, int count) {
    for (int index = 0; blocks && index < count; ++index) {
        const aiocb* block = blocks[index];
        if (const int error = block ? load(block->__error_code) : EINPROGRESS; error != EINPROGRESS)
            runtime::complete_request(thread, key_of(block), error != 0 ? -1 : block->__return_value, error,
                                      start_clock());
    }
}

} // namespace iogauge::intercept
