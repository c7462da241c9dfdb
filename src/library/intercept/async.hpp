// The functions that events/entry_points.tsv uses for POSIX aio. glibc does the I/O in its own threads, where no
// wrapper sees it, so a request is counted when the program first learns that it has ended.
#pragma once

#include "library/intercept/call.hpp"

#include <aio.h>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// Operations beside LIO_READ and LIO_WRITE.
inline constexpr int sync_all = -1;
inline constexpr int sync_data = -2;

void begin_aio(Thread& thread, const aiocb* block, int operation);
void withdraw_aio(Thread& thread, const aiocb* block);
// Counts those of the requests that have ended.
void collect_aio(Thread& thread, const aiocb* const* blocks, int count);

template <class Real>
int submits(const Call<Real>& call, const aiocb* block, int operation) {
    Thread* thread = enter(call.caller);
    if (thread)
        begin_aio(*thread, block, operation);
    const int result = call();
    if (thread && result < 0)
        withdraw_aio(*thread, block);
    if (thread)
        thread->finish_call(call.caller);
    return result;
}

template <class Real>
auto collects(const Call<Real>& call, const aiocb* const* blocks, int count) {
    return measured(call, [=](Thread& thread, const Outcome&) { collect_aio(thread, blocks, count); });
}

template <class Real>
int submits_list(const Call<Real>& call, int mode, const aiocb* const* blocks, int count) {
    Thread* thread = mode == LIO_WAIT || mode == LIO_NOWAIT ? enter(call.caller) : nullptr;
    for (int index = 0; thread && index < count; ++index)
        if (blocks[index] && (blocks[index]->aio_lio_opcode == LIO_READ || blocks[index]->aio_lio_opcode == LIO_WRITE))
            begin_aio(*thread, blocks[index], blocks[index]->aio_lio_opcode);
    if (thread)
        thread->finish_call(call.caller);
    return mode == LIO_WAIT ? collects(call, blocks, count) : call();
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
