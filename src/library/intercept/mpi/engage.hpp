#pragma once

namespace iogauge::intercept::mpi {

// Notes what the program was linked with. Called once, by the constructor.
void survey_program();

// Makes sure that MPI calls reach the wrappers, whichever of libpapi and the MPI library was linked first.
// Called whenever a PAPI event is added. Not for wrappers.
void engage();

} // namespace iogauge::intercept::mpi
