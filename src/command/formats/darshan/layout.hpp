// The facts of Darshan's log format that its reader and writer share.
#pragma once

#include "core/model/event.hpp"
#include "core/model/states.hpp"

#include <string>

namespace iogauge::formats::darshan {

inline constexpr uint64_t magic = 6567223;
inline constexpr size_t job_region_size = 4096;
inline constexpr size_t metadata_size = 1024;
inline constexpr size_t host_size = 64;
inline constexpr size_t longest_name = 65536; // our limit, not the format's

enum class Compression : uint8_t { zlib, bzip2, none };

// The ids of format 3.41.
enum class Module : uint8_t {
    posix = 1,
    mpiio = 2,
    h5f = 3,
    h5d = 4,
    pnetcdf_file = 5,
    pnetcdf_var = 6,
    lustre = 8,
    stdio = 9,
    dxt_posix = 10,
    dxt_mpiio = 11,
    heatmap = 15,
};
inline constexpr size_t max_modules = 64;
std::string name_of(Module module);

struct CounterModule {
    Module module;
    Family family;
    uint32_t version; // the newest
};
inline constexpr std::array<CounterModule, 3> counter_modules{
    {{Module::posix, Family::posix, 4}, {Module::mpiio, Family::mpiio, 3}, {Module::stdio, Family::stdio, 2}}};

inline constexpr uint32_t lustre_version = 2; // the newest

// For these modules, the "partial" flag is preserved when a log is read and written again.
struct LayerModule {
    Module module;
    IoLayer layer;
    bool is_trace;
};
inline constexpr LayerModule layer_modules[] = {{Module::posix, IoLayer::posix, false},
                                                {Module::mpiio, IoLayer::mpiio, false},
                                                {Module::stdio, IoLayer::stdio, false},
                                                {Module::dxt_posix, IoLayer::posix, true},
                                                {Module::dxt_mpiio, IoLayer::mpiio, true}};

// One read or write of a DXT record, as stored. Times are in seconds since the job's start.
struct Segment {
    int64_t offset = 0;
    int64_t length = 0;
    double start = 0;
    double end = 0;
};

// iogauge adds these lines to the job's metadata to state facts for which the format has no field.
inline constexpr std::string_view escapes_line = "iogauge_escapes=1"; // \xNN stands for a byte
inline constexpr std::string_view untimed_line = "iogauge_untimed=1";
inline constexpr std::string_view unended_line = "iogauge_unended=1"; // the end time is made up

// Darshan's tools need valid UTF-8 and split their output at control characters, so offending bytes are written as
// \xNN. The characters in `also` are escaped too.
std::string escaped(std::string_view bytes, std::string_view also = {});
std::string unescaped(std::string_view text);

// Darshan's record id for a name.
uint64_t id_of(std::string_view name);

inline constexpr double longest_seconds = 4e9;
// Returns 0 for a value that is negative, too large or not a number.
uint64_t nanoseconds(double seconds);
inline double seconds(uint64_t ns) {
    return static_cast<double>(ns) / 1e9;
}

} // namespace iogauge::formats::darshan
