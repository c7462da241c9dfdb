// The building blocks of liblmpe's MPI wrappers.
#pragma once

#include "log.hpp"

#include <atomic>
#include <string>

namespace iogauge::mpe {

// There is one State for each MPI function and for each other state that the library logs. Its definition is added to
// the log on first use.
class State {
public:
    constexpr explicit State(std::string_view name, std::string_view format = {}) : name_(name), format_(format) {}
    int start_event();

private:
    std::string_view name_;
    std::string_view format_;
    std::atomic<int> start_event_ = -1;
};

// Logs a state from construction to destruction, unless MPI itself made the call or MPI_Pcontrol has switched states
// off.
class Call {
public:
    explicit Call(State& state, MPI_Comm comm = MPI_COMM_WORLD);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    // `is_outermost` is true for a call that the program itself made after the log started, even if states are switched
    // off.
    const bool is_outermost;
    const bool is_logged;
    CommPlace comm_place;
    std::string cargo;

    // Registers the communicator that the call created, if the call succeeded, and returns `result`.
    int made(int result, const MPI_Comm* comm) const;

private:
    int start_event_ = 0;
};

int64_t bytes_of(int64_t count, MPI_Datatype type);

} // namespace iogauge::mpe

// Each wrapper is also exported as PMPI_name, because Open MPI's Fortran bindings and some of MPICH's call that name.
#define WRAPPER(name, ...)                                                                                             \
    extern "C" [[gnu::visibility("default"), gnu::alias("MPI_" #name)]] int PMPI_##name(__VA_ARGS__);                  \
    extern "C" [[gnu::visibility("default")]] int MPI_##name(__VA_ARGS__)
