// Measures one call of HDF5, NetCDF or PnetCDF.
#pragma once

#include "library/intercept/datasets/library.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::datasets {

// Where one of the numbered stubs leads.
struct Route {
    Function function;
    char name[35] = {};
    void* target = nullptr;
    Library* library = nullptr; // null if it is unknown, and the call then only passes through
    Word* lazy_entry = nullptr; // The loader has yet to bind this GOT entry, and `target` asks it to.
};

// Calls the route's target. Afterwards it is bound.
Word pass_on(Route& route, const Arguments& arguments);

Word measure(Route& route, const Arguments& arguments, const void* caller);

} // namespace iogauge::intercept::datasets
#pragma GCC visibility pop
