// The functions of HDF5, NetCDF and PnetCDF that are measured, and what their arguments mean.
#pragma once

#include "core/model/datasets.hpp"

#include <optional>
#include <string_view>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::datasets {

enum class Action : uint8_t {
    read,
    write,
    flush_dataset, // The handle may be of anything, as it is for all of HDF5's closes.
    flush_file,
    close_file, // After this one and the next, the library's handles may stand for something else.
    forget,
    open_file,
    create_anonymous, // These three are HDF5's. It has no name for the handles that the first two return.
    open_by_address,
    link,
};

// How a transfer says what it moves.
enum class Extent : uint8_t {
    selection, // HDF5's dataspaces
    chunk,     // one of HDF5's chunks, as it is stored
    whole,     // the whole variable
    one,       // one element
    counts,    // a start and a count for each dimension
    strided,   // the same, with strides
    list,      // many starts and counts
};

struct Function {
    DatasetLibrary library = DatasetLibrary::hdf5;
    Action action = Action::read;
    Extent extent = Extent::selection;
    uint8_t first = 0;        // the place of the handle among the arguments, or of the path for an open
    uint8_t element_size = 0; // in memory; 0 if the name does not say
};

// Empty if it is not measured.
std::optional<Function> function_named(std::string_view name);

} // namespace iogauge::intercept::datasets
#pragma GCC visibility pop
