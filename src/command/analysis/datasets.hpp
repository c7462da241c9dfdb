// A job's HDF5 datasets and NetCDF variables. Times are in nanoseconds.
#pragma once

#include "command/load/reader.hpp"
#include "core/model/datasets.hpp"

namespace iogauge::analysis {

struct DatasetRow {
    std::string path;
    std::string name;
    DatasetLibrary library = DatasetLibrary::hdf5;
    int rank = -1; // unless ranks are kept apart
    DatasetCounters counters = {};
    DatasetLayout layout = {};
    bool knows_beneath = true; // A Darshan log does not tell which system calls were made for which dataset.
    // The time of each thread that used it, by the row of its process.
    std::vector<std::pair<uint32_t, uint64_t>> times_by_process = {};

    [[nodiscard]] uint64_t time() const;
    // What is left when the system calls and the MPI calls are taken out: compressing, converting, searching.
    [[nodiscard]] uint64_t library_time() const;
    // Before compression. 0 if it has no chunks.
    [[nodiscard]] uint64_t chunk_bytes() const;
    [[nodiscard]] bool is_compressed() const;
    // Such as "1x180x360" and "shuffle+deflate". Each is empty if there is none.
    [[nodiscard]] std::string chunk_text() const;
    [[nodiscard]] std::string filters_text() const;
};

std::string_view name_of(DatasetLibrary library);

class DatasetMerger {
public:
    explicit DatasetMerger(bool per_rank) : per_rank_(per_rank) {}

    void add(int rank, uint32_t process, const recording::ProcessFile& file, const Timebase& timebase);
    void add(DatasetRow row);
    // Costliest first.
    std::vector<DatasetRow> finish();

private:
    bool per_rank_;
    std::map<std::tuple<std::string, std::string, DatasetLibrary, int>, DatasetRow> rows_;
};

} // namespace iogauge::analysis
