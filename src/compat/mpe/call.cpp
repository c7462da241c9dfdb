// Implements the logging of states, and the MPI wrappers that start, finish and control the log.
#include "call.hpp"

#include "command/formats/clog2/cargo.hpp"
#include "command/formats/clog2/mpe_ids.hpp"

#include <dlfcn.h>
#include <mutex>
#include <numeric>

namespace iogauge::mpe {
namespace {

using namespace clog2;

thread_local int depth = 0;
std::atomic<bool> is_started = false;
std::atomic<bool> logs_states = true;
const char* program = "Unknown";

int state_number(std::string_view name) {
    for (const int32_t state : {send_started_state, receive_completed_state})
        if (name == library_state_name(state))
            return state;
    // MPI functions that MPE has no number for get one far above those that programs use. The number is a hash of the
    // name, so that all ranks agree on it.
    constexpr uint32_t first_of_the_newer = 1 << 29;
    uint32_t hash = 0;
    for (const char letter : name)
        hash = hash * 31 + letter;
    return library_state_of(name).value_or(first_of_the_newer + hash % (first_of_the_newer - 1));
}

template <class Initialise>
int start(char*** arguments, Initialise initialise) {
    if (arguments && *arguments && **arguments)
        program = strdup(**arguments);
    ++depth;
    const int result = initialise();
    if (result == MPI_SUCCESS && depth == 1 && MPE_Init_log() == MPE_LOG_OK) {
        describe_library_event(communicator_made_event);
        describe_library_event(communicator_freed_event);
        log_event(place_in(MPI_COMM_WORLD), communicator_made_event);
        is_started = true;
    }
    --depth;
    return result;
}

int free_communicator(State& state, MPI_Comm* comm, int (*real)(MPI_Comm*)) {
    const Call call(state, comm ? *comm : MPI_COMM_NULL);
    const int result = real(comm);
    if (call.is_logged && result == MPI_SUCCESS) {
        log_freeing(call.comm_place);
        log_event(call.comm_place, communicator_freed_event);
    }
    return result;
}

int peers_in(MPI_Comm comm) {
    int is_inter = 0;
    int peers = 0;
    REAL(Comm_test_inter)(comm, &is_inter);
    (is_inter != 0 ? REAL(Comm_remote_size) : REAL(Comm_size))(comm, &peers);
    return peers;
}

void set_byte_counts(Call& call, int64_t sent, int64_t received) {
    for (const int64_t bytes : {sent, received})
        pack(call.cargo, std::min<int64_t>(bytes, INT32_MAX), sizeof(int32_t));
    call.cargo.resize(cargo_size);
}

} // namespace

int State::start_event() {
    static std::mutex describing;
    if (start_event_ < 0) {
        const std::lock_guard held(describing);
        const int state = state_number(name_);
        if (start_event_ < 0)
            describe_library_state(state, name_, format_);
        start_event_ = 2 * state;
    }
    return start_event_;
}

Call::Call(State& state, MPI_Comm comm)
    : is_outermost(depth++ == 0 && is_started), is_logged(is_outermost && logs_states) {
    if (is_outermost)
        comm_place = place_in(comm);
    if (is_logged) {
        start_event_ = state.start_event();
        log_event(comm_place, start_event_);
    }
}

Call::~Call() {
    if (is_logged)
        log_event(comm_place, start_event_ + 1, cargo.empty() ? nullptr : cargo.data());
    --depth;
}

int Call::made(int result, const MPI_Comm* comm) const {
    if (is_outermost && result == MPI_SUCCESS && *comm != MPI_COMM_NULL) {
        const CommPlace new_place = add_communicator(*comm);
        if (is_logged)
            log_event(new_place, communicator_made_event);
    }
    return result;
}

int64_t bytes_of(int64_t count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        REAL(Type_size_x)(type, &size);
    return count * size;
}

} // namespace iogauge::mpe

using namespace iogauge::mpe;
using namespace iogauge::formats::clog2;

WRAPPER(Init, int* count, char*** arguments) {
    return start(arguments, [&] { return REAL(Init)(count, arguments); });
}

WRAPPER(Init_thread, int* count, char*** arguments, int required, int* provided) {
    return start(arguments, [&] { return REAL(Init_thread)(count, arguments, required, provided); });
}

WRAPPER(Finalize) {
    if (is_started.exchange(false)) {
        log_event(place_in(MPI_COMM_WORLD), communicator_freed_event);
        MPE_Finish_log(program);
    }
    return REAL(Finalize)();
}

WRAPPER(Pcontrol, const int level, ...) {
    logs_states = level != 0;
    return MPI_SUCCESS;
}

WRAPPER(Comm_free, MPI_Comm* comm) {
    static State state("MPI_Comm_free");
    return free_communicator(state, comm, REAL(Comm_free));
}

WRAPPER(Comm_disconnect, MPI_Comm* comm) {
    static State state("MPI_Comm_disconnect");
    return free_communicator(state, comm, REAL(Comm_disconnect));
}

WRAPPER(Alltoall, const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
        MPI_Comm comm) {
    static State state("MPI_Alltoall", all_to_all_format);
    Call call(state, comm);
    const int result = REAL(Alltoall)(out, out_count, out_type, in, in_count, in_type, comm);
    if (call.is_logged && result == MPI_SUCCESS) {
        const int64_t received = peers_in(comm) * bytes_of(in_count, in_type);
        set_byte_counts(call, out == MPI_IN_PLACE ? received : peers_in(comm) * bytes_of(out_count, out_type),
                        received);
    }
    return result;
}

WRAPPER(Alltoallv, const void* out, const int* out_counts, const int* out_places, MPI_Datatype out_type, void* in,
        const int* in_counts, const int* in_places, MPI_Datatype in_type, MPI_Comm comm) {
    static State state("MPI_Alltoallv", all_to_all_format);
    Call call(state, comm);
    const int result = REAL(Alltoallv)(out, out_counts, out_places, out_type, in, in_counts, in_places, in_type, comm);
    if (call.is_logged && result == MPI_SUCCESS) {
        const auto sum = [&](const int* counts) {
            return std::accumulate(counts, counts + peers_in(comm), int64_t{0});
        };
        const int64_t received = bytes_of(sum(in_counts), in_type);
        set_byte_counts(call, out == MPI_IN_PLACE ? received : bytes_of(sum(out_counts), out_type), received);
    }
    return result;
}

// A Fortran program refers to none of the C functions above. Without these Fortran symbols, the linker would drop this
// library as unneeded.
#define FORTRAN_FORWARDER(name)                                                                                        \
    extern "C" [[gnu::visibility("default")]] void name(int* error) {                                                  \
        if (void* next = dlsym(RTLD_NEXT, #name))                                                                      \
            return reinterpret_cast<void (*)(int*)>(next)(error);                                                      \
        const int result = MPI_Finalize();                                                                             \
        if (error)                                                                                                     \
            *error = result;                                                                                           \
    }

FORTRAN_FORWARDER(mpi_finalize_)
FORTRAN_FORWARDER(mpi_finalize_f08_)
