#include "command/formats/darshan/log.hpp"

#include "command/analysis/packed_detail.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/load/gzipped.hpp"

#include <cstring>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::formats::darshan {
namespace {

// Returns the log's format version, such as 341 for "3.41", or 0 if it is not a supported one.
int version_in(std::string_view start) {
    for (const int version : {300, 310, 320, 321, 341})
        if (start.starts_with(fmt::format("3.{:02}{}", version % 100, '\0')))
            return version;
    return 0;
}

uint64_t magic_in(std::string_view start) {
    uint64_t word = 0;
    if (start.size() >= 16)
        std::memcpy(&word, start.data() + 8, sizeof word);
    return word;
}

// Newer formats inserted modules between the existing ones, so an older log's module index must be shifted.
Module module_at_index(size_t index, int version) {
    index += version < 320 && index >= static_cast<size_t>(Module::h5d);
    index += version < 341 && index >= static_cast<size_t>(Module::pnetcdf_var);
    return static_cast<Module>(index);
}

// Returns 0 for a module that iogauge does not read.
uint32_t newest_version(Module module) {
    for (const CounterModule& known : counter_modules)
        if (known.module == module)
            return known.version;
    constexpr std::pair<Module, uint32_t> others[] = {{Module::h5f, 3},
                                                      {Module::h5d, 2},
                                                      {Module::pnetcdf_file, 3},
                                                      {Module::pnetcdf_var, 1},
                                                      {Module::lustre, lustre_version},
                                                      {Module::dxt_posix, 2},
                                                      {Module::dxt_mpiio, 3},
                                                      {Module::heatmap, 1}};
    for (const auto& [known, version] : others)
        if (known == module)
            return version;
    return 0;
}

// Returns the value to substitute for a counter that this older version lacks, or nothing if the version has the
// counter.
std::optional<uint64_t> filler_for(const Event& counter, uint32_t version) {
    constexpr std::pair<std::string_view, uint32_t> arrivals[] = {
        {"POSIX_FILENOS", 4},    {"POSIX_DUPS", 4},          {"POSIX_RENAME", 4},     {"POSIX_F_CLOSE_START", 3},
        {"POSIX_F_OPEN_END", 3}, {"MPIIO_F_CLOSE_START", 3}, {"MPIIO_F_OPEN_END", 3}, {"STDIO_FDOPENS", 2}};
    const std::string_view name = counter.name;
    for (const auto& [prefix, since] : arrivals)
        if (version < since && name.starts_with(prefix))
            return analysis::is_real(counter)     ? std::bit_cast<uint64_t>(-1.0)
                   : name == "POSIX_RENAMED_FROM" ? 0
                                                  : ~uint64_t{0};
    return std::nullopt;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        parts.push_back(text.substr(0, text.find(separator)));
        text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
    }
    return parts;
}

std::string before_nul(std::string text) {
    text.resize(std::strlen(text.c_str()));
    return text;
}

} // namespace

Interval TracedCall::time() const {
    const uint64_t start = nanoseconds(segment.start);
    return {start, std::max(start, nanoseconds(segment.end))};
}

Log::Log(const std::filesystem::path& file) {
    std::error_code error;
    storage_.file = file;
    storage_.size = std::filesystem::file_size(without_gzip(file), error);
    if (error)
        throw recording::BadRecording(file, error.message());
    read_header();
    read_job();
    read_names();
}

void Log::read_header() {
    Region header(storage_, {0, storage_.size}, "header");
    const std::string start = header.up_to(16);
    version_ = version_in(start);
    if (version_ == 0)
        throw recording::BadRecording(
            storage_.file, fmt::format("the Darshan log's version, at offset 0, is '{}'; 3.00, 3.10, 3.20, 3.21 and "
                                       "3.41 can be read",
                                       escaped(before_nul(start.substr(0, 8)))));
    const bool is_wide = version_ >= 341;
    const uint64_t header_size = is_wide ? 1328 : 360;
    if (storage_.size < header_size)
        storage_.fail(storage_.size, "the file ends inside the header");
    storage_.swapped = magic_in(start) != magic;
    if (storage_.swapped && __builtin_bswap64(magic_in(start)) != magic)
        storage_.fail(8, "the magic number is wrong");
    const auto compression = static_cast<Compression>(header.bytes(is_wide ? 8 : 4)[0]);
    if (compression > Compression::none)
        storage_.fail(16, fmt::format("compression method {} is unknown", static_cast<int>(compression)));
    const uint64_t partial = is_wide ? header.word() : header.half_word();

    const auto read_extent = [&] {
        header.begin_record();
        const Extent extent{header.word(), header.word()};
        if (extent.length != 0 && extent.offset < header_size)
            header.fail("a region is said to begin inside the header");
        return extent;
    };
    names_extent_ = read_extent();
    std::vector<Extent> extents(is_wide ? max_modules : 16);
    std::generate(extents.begin(), extents.end(), read_extent);
    uint64_t job_end = names_extent_.offset;
    for (size_t index = 0; index < extents.size(); ++index) {
        const ModuleEntry entry{extents[index], header.half_word(), (partial >> index & 1) != 0};
        if (entry.extent.length != 0 || entry.partial)
            modules_[module_at_index(index, version_)] = entry;
        job_end = job_end != 0 ? job_end : entry.extent.offset;
    }
    job_extent_ = {header_size, analysis::excess(job_end != 0 ? job_end : storage_.size, header_size)};
    storage_.compression = compression;
}

void Log::read_job() {
    Region region(storage_, job_extent_, "job region");
    const auto read_time = [&] {
        const int64_t seconds = region.integer();
        const int64_t ns = version_ >= 341 ? region.integer() : 0;
        if (seconds < 0 || seconds >= INT64_MAX / ns_per_second - 1 || ns < 0 || ns >= ns_per_second)
            region.fail("the job's start or end is no possible time");
        return seconds * ns_per_second + ns;
    };
    job_.uid = region.integer();
    job_.start_realtime_ns = read_time();
    const int64_t end = read_time();
    job_.killed = end == 0;
    if (!job_.killed && end >= job_.start_realtime_ns)
        job_.elapsed = end - job_.start_realtime_ns + (version_ >= 341 ? 0 : ns_per_second);
    const int64_t processes = region.integer();
    if (processes < 1 || processes > INT32_MAX)
        region.fail(fmt::format("the job has {} processes", processes));
    job_.processes = static_cast<int>(processes);
    job_.id = region.integer();
    const std::string metadata = before_nul(region.bytes(metadata_size));
    const std::string text = before_nul(region.up_to(job_region_size - metadata_size));
    // The region must be read to its end, because a compressed stream's checksum is verified only there.
    if (storage_.compression != Compression::none && !region.at_end())
        region.fail(fmt::format("the job's description is longer than {} bytes", job_region_size));
    read_job_text(metadata, text);
}

void Log::read_job_text(std::string_view metadata, std::string_view text) {
    for (const std::string_view line : split(metadata, '\n')) {
        if (line == escapes_line)
            has_escapes_ = true;
        else if (line == untimed_line)
            job_.timed = false;
        else if (line == unended_line)
            job_.killed = true;
        else if (line.find('=') != std::string_view::npos)
            job_.metadata.emplace_back(line);
    }
    if (job_.killed)
        job_.elapsed.reset();
    const auto plain = [&](std::string_view part) { return has_escapes_ ? unescaped(part) : std::string(part); };
    const std::string_view command = text.substr(0, text.find('\n'));
    for (const std::string_view word : split(command, ' '))
        job_.command.push_back(plain(word));
    for (const std::string_view line : split(text.substr(command.size()), '\n'))
        if (const size_t tab = line.find('\t'); tab != std::string_view::npos && tab + 1 < line.size())
            job_.mounts.emplace_back(plain(line.substr(tab + 1)), plain(line.substr(0, tab)));
}

void Log::read_names() {
    for (Region region(storage_, names_extent_, "name region"); !region.at_end();) {
        region.begin_record();
        const uint64_t id = region.word();
        const uint32_t length = version_ == 300 ? region.half_word() : 0;
        if (length > longest_name)
            region.fail(fmt::format("a name is longer than the limit of {} bytes", longest_name));
        std::string name = version_ == 300 ? before_nul(region.bytes(length)) : region.until_nul(longest_name);
        if (!name.empty())
            names_.try_emplace(id, has_escapes_ ? unescaped(name) : std::move(name));
    }
}

const std::string& Log::name(uint64_t id) {
    const auto [entry, is_new] = names_.try_emplace(id);
    if (is_new) {
        entry->second = fmt::format("(record {})", id);
        ++nameless_;
    }
    return entry->second;
}

bool Log::can_read(Module module) const {
    const auto entry = modules_.find(module);
    return entry != modules_.end() && entry->second.extent.length != 0 && entry->second.version != 0 &&
           entry->second.version <= newest_version(module);
}

Region Log::region_of(Module module) const {
    return {storage_, modules_.at(module).extent, name_of(module) + " region"};
}

RecordHead Log::read_head(Region& region, bool may_be_shared) const {
    region.begin_record();
    const uint64_t id = region.word();
    const int64_t rank = region.integer();
    if (id == 0)
        region.fail("a record has no id");
    if (rank < (may_be_shared ? -1 : 0) || rank >= job_.processes)
        region.fail(fmt::format("a record has rank {}, but the job's ranks are 0 to {}", rank, job_.processes - 1));
    return {id, static_cast<int>(rank)};
}

void Log::read_counters(const CounterModule& module,
                        const std::function<void(RecordHead, std::span<const uint64_t>)>& visit) {
    if (!can_read(module.module))
        return;
    const uint32_t version = modules_.at(module.module).version;
    const std::span<const Event> counters = events_of(module.family);
    std::vector<std::optional<uint64_t>> fillers;
    for (const Event& counter : counters)
        fillers.push_back(filler_for(counter, version));
    // Version 1 of the POSIX record has four extra counters for streams: opens, reads, writes and seeks.
    const Event* after_streams = module.module == Module::posix && version == 1 ? find_event("POSIX_FSYNCS") : nullptr;

    std::vector<uint64_t> words(counters.size());
    for (Region region = region_of(module.module); !region.at_end();) {
        const RecordHead head = read_head(region, true);
        bool is_of_stream = false;
        for (size_t index = 0; index < counters.size(); ++index) {
            if (&counters[index] == after_streams) {
                is_of_stream = region.integer() > 0;
                region.bytes(3 * sizeof(int64_t));
            }
            const std::optional<uint64_t>& filler = fillers[index];
            words[index] = filler ? *filler : region.word();
        }
        if (is_of_stream)
            ++stream_records_;
        else
            visit(head, words);
    }
}

void Log::read_calls(Module module, const std::function<void(RecordHead, const std::string& host)>& begin_record,
                     const std::function<void(const TracedCall&)>& visit) const {
    if (!can_read(module))
        return;
    const uint32_t version = modules_.at(module).version;
    const bool has_threads = version == newest_version(module);
    const bool has_offsets = module == Module::dxt_posix || version > 1;
    for (Region region = region_of(module); !region.at_end();) {
        const RecordHead head = read_head(region, false);
        region.word(); // whether the file is shared
        const std::string host = before_nul(region.bytes(host_size));
        const std::pair<Direction, int64_t> counts[] = {{writing, region.integer()}, {reading, region.integer()}};
        if (counts[0].second < 0 || counts[1].second < 0)
            region.fail("a record has a negative number of calls");
        begin_record(head, host);
        for (const auto& [direction, count] : counts) {
            for (int64_t done = 0; done < count; ++done) {
                TracedCall call{direction,
                                {region.integer(), region.integer(), region.real(), region.real()},
                                has_threads ? region.word() : 0};
                if (!has_offsets)
                    call.segment.offset = -1;
                visit(call);
            }
        }
    }
}

void Log::read_heat(const std::function<void(RecordHead, Direction, Interval, uint64_t bytes)>& visit) const {
    if (!can_read(Module::heatmap))
        return;
    for (Region region = region_of(Module::heatmap); !region.at_end();) {
        const RecordHead head = read_head(region, false);
        const double width = region.real();
        const int64_t bins = region.integer();
        if (bins < 0 || !(width > 0 && width * static_cast<double>(bins) <= longest_seconds))
            region.fail(fmt::format("a record has {} bins of {} seconds", bins, width));
        region.bytes(16);
        const auto edge = [&](int64_t bin) { return nanoseconds(width * static_cast<double>(bin)); };
        for (const Direction direction : {writing, reading})
            for (int64_t bin = 0; bin < bins; ++bin)
                if (const int64_t bytes = region.integer(); bytes > 0)
                    visit(head, direction, {edge(bin), edge(bin + 1)}, bytes);
    }
}

void Log::read_records(Module module, const std::function<void(RecordHead, uint32_t version, Region&)>& read) const {
    if (!can_read(module))
        return;
    for (Region region = region_of(module); !region.at_end();)
        read(read_head(region, true), modules_.at(module).version, region);
}

void Log::check_skipped_modules() const {
    for (const auto& [module, entry] : modules_)
        if (!can_read(module) && entry.extent.length > analysis::excess(storage_.size, entry.extent.offset))
            storage_.fail(storage_.size, fmt::format("the file ends before the {} region does", name_of(module)));
}

// The I/O of HDF5 and PnetCDF is also counted beneath them, and the other harmless modules hold none.
bool Log::has_skipped_io() const {
    constexpr std::string_view harmless[] = {"H5F",   "H5D",    "PNETCDF_FILE", "PNETCDF_VAR",
                                             "BG/Q",  "LUSTRE", "DXT_POSIX",    "DXT_MPIIO",
                                             "MDHIM", "APXC",   "APMPI",        "HEATMAP"};
    return std::ranges::any_of(modules_, [&](const auto& entry) {
        const auto& [module, stored] = entry;
        return stored.extent.length != 0 && !can_read(module) && std::ranges::count(harmless, name_of(module)) == 0;
    });
}

std::vector<std::string> Log::remarks() const {
    std::vector<std::string> remarks;
    std::vector<std::string> skipped;
    for (const auto& [module, entry] : modules_) {
        if (entry.partial)
            remarks.push_back(
                fmt::format("the log's {} module is incomplete (partial): its writer ran out of room or lost data, "
                            "so some of the job's I/O is missing there",
                            name_of(module)));
        if (entry.extent.length != 0 && !can_read(module))
            skipped.push_back(name_of(module) +
                              (newest_version(module) != 0 ? fmt::format(" (unknown version {})", entry.version) : ""));
    }
    if (!skipped.empty())
        remarks.push_back(fmt::format("these modules of the log were skipped: {}", fmt::join(skipped, ", ")));
    if (job_.killed)
        remarks.emplace_back("the log has no end time: its process was killed or is still running");
    if (version_ < 341)
        remarks.emplace_back("a log of this version gives the job's start and elapsed time in whole seconds");
    if (version_ == 320)
        remarks.emplace_back("Darshan 3.2.0 wrote wrong counters of common accesses, and perhaps others");
    if (stream_records_ != 0)
        remarks.push_back(fmt::format("{} POSIX records that mix in stream calls are left out, as by Darshan's tools",
                                      stream_records_));
    if (nameless_ != 0)
        remarks.push_back(fmt::format("the log has no name for {} files, which are shown by record id", nameless_));
    return remarks;
}

} // namespace iogauge::formats::darshan

namespace iogauge::formats {

// Either the magic number or the version is enough, so that a log with one of them damaged is reported as a damaged
// Darshan log.
bool is_darshan(const FileStart& start) {
    const uint64_t word = darshan::magic_in(start.bytes);
    return word == darshan::magic || __builtin_bswap64(word) == darshan::magic || darshan::version_in(start.bytes) != 0;
}

} // namespace iogauge::formats
