// MPI's start and end.
#include "library/intercept/mpi/rules.hpp"

namespace iogauge::intercept::mpi {

using runtime::mpi_process;

constinit bool calls_may_overlap = true;

void note_initialised(Ticks moment) {
    MpiProcess& process = mpi_process();
    has_seen_init = true;
    if (has_back_end()) {
        const CommunicatorShape world = shape_of(back_end.world);
        store(calls_may_overlap, back_end.is_thread_multiple());
        process.rank = world.rank;
        process.size = world.size;
    }
    // A worker of torchrun that merely imports an MPI is alone in its MPI_COMM_WORLD, and keeps the worker's rank.
    const bool is_lone_worker = process.size == 1 && monitor.settings.place.value_or(JobPlace{}).is_worker;
    if (const recording::Store& recording = monitor.process.store;
        !recording.is_spilling() && has_back_end() && !is_lone_worker) {
        recording.header().rank = static_cast<int>(process.rank);
        recording.header().ranks = static_cast<int64_t>(process.size);
    }
    process.run.start = moment;
    set_bits(process.flags, MpiProcess::initialised);
}

void initialise(Call& call) {
    if (!call.make())
        return;
    note_initialised(call.time.end);
    if (has_back_end() && call.history && call.history->is_traced())
        number_of(back_end.world); // records this process as a member, even if it never uses MPI_COMM_WORLD
}

void finalise(Call& call) {
    mpi_process().run.end = start_clock();
    if (call.make())
        set_bits(mpi_process().flags, MpiProcess::finalised);
}

void abort_job(Call& call) {
    mpi_process().run.end = start_clock();
    set_bits(mpi_process().flags, MpiProcess::aborted);
    call.make();
}

} // namespace iogauge::intercept::mpi
