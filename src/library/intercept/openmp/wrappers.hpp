// What the generated wrappers of libgomp's functions are made of.
#pragma once

#include "core/base/arch.hpp"
#include "library/intercept/openmp/runtimes.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::openmp {

using Word = uintptr_t;

struct Step {
    void* next;
    bool is_counted;
};

// Records what happens as the call begins.
Step begin(Request request);
void end(Role role);

// The runtime is given this in place of a parallel region's data pointer.
struct Fork {
    Word reductions = 0; // the runtime reads these from the data's first word
    Word body = 0;
    Word data = 0;
    Role role = Role::parallel;
    bool is_counted = false;
    Team team = {};

    // Returns the runtime's function. If the threads must record the region or join its team, this also substitutes a
    // wrapper for the body and data.
    void* prepare(Request request, Word& given_body, Word& given_data);
};

template <class... Words>
IOGAUGE_INLINE Word call(void* function, Words... words) {
    return reinterpret_cast<Word (*)(Words...)>(function)(words...);
}

template <class... Words>
IOGAUGE_INLINE Word passes(Request request, Words... words) {
    return call(begin(request).next, words...);
}

template <class... Words>
IOGAUGE_INLINE Word ends_state(Request request, Words... words) {
    const Step step = begin(request);
    if (!step.is_counted)
        return call(step.next, words...);
    const Word result = call(step.next, words...);
    end(request.role);
    return result;
}

template <class... Words>
IOGAUGE_INLINE Word forks(Request request, Word body, Word data, Words... words) {
    Fork fork;
    void* next = fork.prepare(request, body, data);
    return call(next, body, data, words...);
}

} // namespace iogauge::intercept::openmp
#pragma GCC visibility pop
