// What the MPI wrappers of liblmpe are made of.
#pragma once

#include "log.hpp"

#include <atomic>
#include <string>

namespace iogauge::mpe {

// One for each function, or other state of the library. It is described when it is first used.
class State {
public:
    constexpr explicit State(std::string_view name, std::string_view format = {}) : name_(name), format_(format) {}
    int start_event();

private:
    std::string_view name_;
    std::string_view format_;
    std::atomic<int> start_event_ = -1;
};

// Logs a state for as long as it lives, unless MPI itself made the call or MPI_Pcontrol has switched states off.
class Call {
public:
    explicit Call(State& state, MPI_Comm comm = MPI_COMM_WORLD);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    // A program's own call, logged or not.
    const bool is_outermost;
    const bool is_logged;
    Seat seat;
    std::string cargo;

    // After a call that made a communicator. Returns `result`.
    int made(int result, const MPI_Comm* comm) const;

private:
    int start_event_ = 0;
};

int64_t bytes_of(int64_t count, MPI_Datatype type);

} // namespace iogauge::mpe

// Open MPI's Fortran calls the second name, as does part of MPICH's.
#define WRAPPER(name, ...)                                                                                             \
    extern "C" [[gnu::visibility("default"), gnu::alias("MPI_" #name)]] int PMPI_##name(__VA_ARGS__);                  \
    extern "C" [[gnu::visibility("default")]] int MPI_##name(__VA_ARGS__)
