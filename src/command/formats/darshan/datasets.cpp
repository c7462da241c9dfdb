#include "command/formats/darshan/datasets.hpp"

namespace iogauge::formats::darshan {
namespace {

using analysis::DatasetRow;

// The words of a record after its head. The places below are those in which darshan-parser prints them.
class Words {
public:
    Words(Region& region, size_t count) : words_(count) {
        std::ranges::generate(words_, [&] { return region.word(); });
    }

    // A negative count is unknown, and adds nothing.
    [[nodiscard]] uint64_t count(size_t place) const {
        return std::max<int64_t>(static_cast<int64_t>(words_.at(place)), 0);
    }
    [[nodiscard]] uint64_t time(size_t place) const { return nanoseconds(std::bit_cast<double>(words_.at(place))); }

private:
    std::vector<uint64_t> words_;
};

// A record's name is the file's path, a colon and the dataset's name. Either may have colons of its own, but the name
// of an HDF5 dataset starts with a slash.
DatasetRow row_for(Log& log, RecordHead head, DatasetLibrary library) {
    const std::string& name = log.name(head.id);
    const size_t colon = library == DatasetLibrary::hdf5 ? name.find(":/") : name.rfind(':');
    return {.path = name.substr(0, colon),
            .name = colon == std::string::npos ? "" : name.substr(colon + 1),
            .library = library,
            .rank = head.rank,
            .knows_beneath = false};
}

DatasetRow hdf5_dataset(Log& log, RecordHead head, uint32_t version, Region& region) {
    if (version >= 2)
        region.word(); // the file's record id
    const Words words(region, 111);
    DatasetRow row = row_for(log, head, DatasetLibrary::hdf5);
    for (const Direction direction : directions)
        row.counters.transfers[direction] = {.calls = words.count(1 + direction),
                                             .bytes = words.count(4 + direction),
                                             .time = words.time(102 + direction)};
    row.counters.flush_time = words.time(104);
    // The log has five lengths of a chunk at most, the last dimension's first.
    constexpr size_t most_dimensions = 5;
    const uint64_t dimensions = words.count(80);
    row.layout = {.is_known = dimensions <= most_dimensions, .element_size = static_cast<uint32_t>(words.count(82))};
    for (size_t index = 0; row.layout.is_known != 0 && index < dimensions; ++index)
        row.layout.chunk_shape.at(index) = static_cast<uint32_t>(words.count(83 + dimensions - 1 - index));
    return row;
}

DatasetRow pnetcdf_variable(Log& log, RecordHead head, Region& region) {
    region.word(); // the file's record id
    const Words words(region, 137);
    DatasetRow row = row_for(log, head, DatasetLibrary::pnetcdf);
    // There are independent, collective and nonblocking calls.
    for (const Direction direction : directions)
        row.counters.transfers[direction] = {.calls = words.count(1 + direction) + words.count(3 + direction) +
                                                      words.count(5 + direction),
                                             .bytes = words.count(7 + direction),
                                             .time = words.time(128 + direction)};
    row.counters.flush_time = words.time(130);
    row.layout.is_known = 1;
    return row;
}

// Before this version, the records of files have no times but moments.
constexpr uint32_t first_with_times = 3;

void read_files(Log& log, Module module, analysis::DatasetMerger& merger) {
    const bool is_hdf5 = module == Module::h5f;
    log.read_records(module, [&](RecordHead head, uint32_t version, Region& region) {
        if (version < first_with_times) {
            // These have one counter in HDF5 and two in PnetCDF, and two moments in version 1 and four in version 2.
            region.bytes(sizeof(uint64_t) * ((is_hdf5 ? 1 : 2) + 2 * version));
            return;
        }
        const Words words(region, is_hdf5 ? 8 : 17);
        merger.add({.path = log.name(head.id),
                    .name = whole_file,
                    .library = is_hdf5 ? DatasetLibrary::hdf5 : DatasetLibrary::pnetcdf,
                    .rank = head.rank,
                    .counters = {.flush_time = is_hdf5 ? words.time(7) : words.time(15) + words.time(16)},
                    .layout = {.is_known = 1},
                    .knows_beneath = false});
    });
}

} // namespace

void read_datasets(Log& log, analysis::DatasetMerger& merger) {
    log.read_records(Module::h5d, [&](RecordHead head, uint32_t version, Region& region) {
        merger.add(hdf5_dataset(log, head, version, region));
    });
    log.read_records(Module::pnetcdf_var, [&](RecordHead head, uint32_t, Region& region) {
        merger.add(pnetcdf_variable(log, head, region));
    });
    read_files(log, Module::h5f, merger);
    read_files(log, Module::pnetcdf_file, merger);
}

} // namespace iogauge::formats::darshan
