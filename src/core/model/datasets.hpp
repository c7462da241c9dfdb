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

// These are numbers that the HDF Group has registered.
namespace hdf5_filter {
inline constexpr uint16_t deflate = 1;
inline constexpr uint16_t shuffle = 2;
inline constexpr uint16_t fletcher32 = 3;
} // namespace hdf5_filter

// The record's subject is an object. All zeroes is an unknown layout.
struct DatasetLayout {
    uint32_t is_known = 0;
    uint32_t element_size = 0;              // in the file; 0 if the bytes asked for cannot be compared with that
    uint64_t cache_bytes = 0;               // of the chunk cache
    std::array<uint16_t, 8> filters{};      // HDF5's numbers for them, up to the first 0
    std::array<uint32_t, 32> chunk_shape{}; // in elements, up to the first 0; empty if it has no chunks
};

inline bool is_stored_alike(const DatasetLayout& a, const DatasetLayout& b) {
    return a.is_known == b.is_known && a.filters == b.filters && a.chunk_shape == b.chunk_shape;
}

// These stand for calls that are on no single dataset, for datasets past the memory budget, and for those that the
// library has no name for.
inline constexpr const char* whole_file = "(whole file)";
inline constexpr const char* other_datasets = "(other datasets)";
inline constexpr const char* unnamed_dataset = "(unnamed)";

} // namespace iogauge
