// How a dataset is stored. The struct is stored too: append fields, never insert.
#pragma once

#include "core/model/file_counters.hpp"

namespace iogauge {

enum class DatasetLibrary : uint8_t { hdf5, netcdf, pnetcdf };
inline constexpr std::array dataset_libraries{DatasetLibrary::hdf5, DatasetLibrary::netcdf, DatasetLibrary::pnetcdf};

inline const DatasetCounters& counters_of(const LayerCounters& counters, DatasetLibrary library) {
    return library == DatasetLibrary::hdf5     ? counters.hdf5
           : library == DatasetLibrary::netcdf ? counters.netcdf
                                               : counters.pnetcdf;
}

// The record's subject is an object. All zeroes is an unknown layout.
struct DatasetLayout {
    uint32_t is_known = 0;
    uint32_t element_size = 0;              // in the file
    uint64_t cache_bytes = 0;               // of the chunk cache
    std::array<uint16_t, 8> filters{};      // HDF5's numbers for them, up to the first 0
    std::array<uint32_t, 32> chunk_shape{}; // in elements, up to the first 0; empty if it has no chunks
};

// These two stand for calls that are on no single dataset, and for datasets past the memory budget.
inline constexpr const char* whole_file = "(whole file)";
inline constexpr const char* other_datasets = "(other datasets)";

} // namespace iogauge
