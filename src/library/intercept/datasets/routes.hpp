// Leads a program's calls of HDF5, NetCDF and PnetCDF through this library. It exports none of their functions, so
// that the loader binds each call as it would without it, and a program that asks for one gets the true answer.
// Instead, each GOT entry for such a function is pointed at a numbered stub, which remembers where the entry led.
// This changes the loader's tables; IOGAUGE_REBIND=0 turns it off.
#pragma once

#include "library/loader/loaded_object.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::datasets {

// Redirects the calls of all loaded objects, and from then on those of new ones.
void start_routing();

// Call the first for each object that a dlopen has added, and then the second.
void note_object(const LoadedObject& object);
void route_last_objects(size_t count);

} // namespace iogauge::intercept::datasets
#pragma GCC visibility pop
