// A program may ask whether a function exists, by a weak symbol or with dlsym. It must get the answer that it would get
// without this library, which exports wrappers for functions that the program's own libraries may lack.
// This changes the loader's tables; IOGAUGE_REBIND=0 turns it off.
#pragma once

#include "library/loader/loaded_object.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// Corrects the weak references of the objects that the program was linked with. Called once, at the start.
void answer_first_probes();

// Called by the library's constructor, which runs after that of any sanitizer.
void note_constructed();

// Call for each object that is loaded.
void note_if_go(const LoadedObject& object);

} // namespace iogauge::intercept
#pragma GCC visibility pop
