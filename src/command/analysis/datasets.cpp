#include "command/analysis/datasets.hpp"

#include "command/analysis/arithmetic.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::analysis {
namespace {

using namespace hdf5_filter;

constexpr std::pair<uint16_t, std::string_view> filter_names[] = {
    {deflate, "deflate"}, {shuffle, "shuffle"},  {fletcher32, "fletcher32"},
    {4, "szip"},          {5, "nbit"},           {6, "scaleoffset"},
    {307, "bzip2"},       {32000, "lzf"},        {32001, "blosc"},
    {32004, "lz4"},       {32008, "bitshuffle"}, {32013, "zfp"},
    {32015, "zstd"},      {32017, "sz"},         {32026, "blosc2"}};

template <class Numbers>
auto up_to_zero(const Numbers& numbers) {
    return std::span(numbers.begin(), std::ranges::find(numbers, 0));
}

} // namespace

uint64_t DatasetRow::time() const {
    return counters.transfers[reading].time + counters.transfers[writing].time + counters.flush_time;
}

uint64_t DatasetRow::library_time() const {
    return excess(time(), counters.system_time + counters.mpi_time);
}

uint64_t DatasetRow::chunk_bytes() const {
    uint64_t bytes = layout.chunk_shape[0] == 0 ? 0 : layout.element_size;
    for (const uint32_t length : up_to_zero(layout.chunk_shape))
        bytes = scaled(bytes, length);
    return bytes;
}

bool DatasetRow::is_compressed() const {
    return std::ranges::any_of(up_to_zero(layout.filters),
                               [](uint16_t filter) { return filter != shuffle && filter != fletcher32; });
}

std::string DatasetRow::chunk_text() const {
    return fmt::format("{}", fmt::join(up_to_zero(layout.chunk_shape), "x"));
}

std::string DatasetRow::filters_text() const {
    std::vector<std::string> names;
    for (const uint16_t filter : up_to_zero(layout.filters)) {
        const auto* known = std::ranges::find(filter_names, filter, [](const auto& entry) { return entry.first; });
        names.push_back(known == std::end(filter_names) ? fmt::format("filter {}", filter)
                                                        : std::string(known->second));
    }
    return fmt::format("{}", fmt::join(names, "+"));
}

std::string_view name_of(DatasetLibrary library) {
    return library == DatasetLibrary::hdf5 ? "HDF5" : library == DatasetLibrary::netcdf ? "NetCDF" : "PnetCDF";
}

void DatasetMerger::add(int rank, uint32_t process, const recording::ProcessFile& file, const Timebase& timebase) {
    file.for_each_object([&](recording::FileData& object) {
        convert_times(object.counters, timebase);
        for (const DatasetLibrary library : dataset_libraries) {
            DatasetRow row{std::string(object.path),
                           std::string(object.object),
                           library,
                           rank,
                           counters_of(object.counters, library),
                           object.layout};
            const auto& [reads, writes] = row.counters.transfers;
            // A file's own row is listed only if its flushes and closes moved data.
            if (reads.calls + writes.calls + reads.file_bytes + writes.file_bytes == 0)
                continue;
            if (row.name == whole_file || row.name == other_datasets)
                row.layout = {.is_known = row.name == whole_file};
            row.times_by_process = {{process, row.time()}};
            add(std::move(row));
        }
    });
}

void DatasetMerger::add(DatasetRow row) {
    row.rank = per_rank_ ? row.rank : -1;
    const auto [known, is_new] = rows_.try_emplace({row.path, row.name, row.library, row.rank}, row);
    if (is_new)
        return;
    DatasetRow& sum = known->second;
    merge(sum.counters, row.counters);
    if (!is_stored_alike(sum.layout, row.layout))
        sum.layout = {};
    sum.knows_beneath &= row.knows_beneath;
    sum.times_by_process.insert(sum.times_by_process.end(), row.times_by_process.begin(), row.times_by_process.end());
}

std::vector<DatasetRow> DatasetMerger::finish() {
    std::vector<DatasetRow> rows;
    rows.reserve(rows_.size());
    while (!rows_.empty())
        rows.push_back(std::move(rows_.extract(rows_.begin()).mapped()));
    std::ranges::stable_sort(rows, std::greater{}, [](const DatasetRow& row) {
        return std::pair(row.time(), row.counters.transfers[reading].bytes + row.counters.transfers[writing].bytes);
    });
    return rows;
}

} // namespace iogauge::analysis
