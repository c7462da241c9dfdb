// Finds the OpenMP runtime that a call would have reached without this library. A process may have several: Python's
// packages each bring their own copy of libgomp, and load it privately.
#pragma once

#include "library/loader/loaded_object.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::openmp {

enum class Role : uint8_t {
    parallel,
    parallel_loop,
    parallel_reductions,
    barrier,
    work_end, // the barrier that ends a loop or sections
    critical_start,
    critical_end,
    loop_setup,
    loop_start, // also asks for the first chunk
    loop_next,
    section,
    single,
};

struct Request {
    uint16_t function; // its row in events/openmp.tsv
    Role role;
    // For a parallel region this is its body, because the return address may lie in another library.
    const void* caller;
};

struct Runtime;

// What a parallel region's threads know of the code that started it.
struct Team {
    const Runtime* runtime = nullptr;
    AddressRange code;
    uint64_t objects = 0; // `objects_loaded` at its start
};

struct Route {
    void* next;
    bool is_counted; // LLVM's runtime has these functions too, but reports to tool.cpp
    bool needs_team; // the region's body must run inside `join`
};

// Fills `team` for a request that starts one.
Route route_of(Request request, Team* team = nullptr);

// Returns the calling thread's previous team.
Team join(const Team& team);

bool is_runtime(const LoadedObject& object);
bool is_llvms_runtime(const LoadedObject& object);

} // namespace iogauge::intercept::openmp
#pragma GCC visibility pop
