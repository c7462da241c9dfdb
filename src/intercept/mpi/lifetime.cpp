// MPI's start and end, and its absence.
#include "intercept/mpi/rules.hpp"

#include <string_view>

namespace iogauge::intercept::mpi {
namespace {

using runtime::mpi_process;

constexpr int some_error = 15; // MPI_ERR_OTHER in MPICH, and an error class in every MPI

int ask_state(void*& known, const char* name, int* flag) {
    if (void* next = next_definition(known, name))
        return reinterpret_cast<int (*)(int*)>(next)(flag);
    if (flag)
        *flag = 0;
    return 0;
}

} // namespace

void note_initialised(Ticks moment) {
    MpiProcess& process = mpi_process();
    if (has_back_end()) {
        const CommunicatorShape world = shape_of(back_end.world);
        process.rank = world.rank;
        process.size = world.size;
        if (const recording::Store& recording = monitor.process.store; !recording.is_spilling())
            recording.header().rank = world.rank;
    }
    process.run.start = moment;
    set_bits(process.flags, MpiProcess::initialised);
}

void initialise(Call& call) {
    if (call.make())
        note_initialised(call.time.end);
}

void finalise(Call& call) {
    mpi_process().run.end = start_clock();
    if (call.make())
        set_bits(mpi_process().flags, MpiProcess::finalised);
}

void abort_job(Call& call) {
    set_bits(mpi_process().flags, MpiProcess::aborted);
    call.make();
}

int answer_without_mpi(Symbol symbol, const Arguments& arguments) {
    // A caller that ignores the error goes on as the only process.
    const std::string_view name = name_of({symbol.index, false});
    if ((name == "MPI_Comm_rank" || name == "MPI_Comm_size") && arguments[1] != 0)
        *reinterpret_cast<int*>(arguments[1]) = name == "MPI_Comm_size" ? 1 : 0;
    return some_error;
}

// These are not counted. A program that has found one of the wrappers by probing expects to find them too.
#define IOGAUGE_STATE_QUERY(name)                                                                                      \
    extern "C" IOGAUGE_EXPORT int name(int* flag) {                                                                    \
        static constinit void* known = nullptr;                                                                        \
        return ask_state(known, #name, flag);                                                                          \
    }
IOGAUGE_STATE_QUERY(MPI_Initialized)
IOGAUGE_STATE_QUERY(PMPI_Initialized)
IOGAUGE_STATE_QUERY(MPI_Finalized)
IOGAUGE_STATE_QUERY(PMPI_Finalized)

} // namespace iogauge::intercept::mpi
