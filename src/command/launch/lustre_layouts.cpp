#include "command/launch/lustre_layouts.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/formats/lustre/attribute.hpp"
#include "command/formats/lustre/readings.hpp"
#include "command/launch/unpacked_file.hpp"
#include "command/load/processes.hpp"
#include "command/output/complain.hpp"
#include "core/recording/mounts.hpp"

#include <chrono>
#include <fcntl.h>
#include <fstream>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;
using formats::lustre::Reading;

// Every file costs requests to Lustre's servers, and all ranks of a job end at about the same time.
constexpr size_t most_files = 100;
constexpr size_t most_files_of_a_rank = 20;
constexpr std::chrono::seconds longest_time{5};

std::set<uint32_t> lustre_devices() {
    std::set<uint32_t> devices;
    std::ifstream table("/proc/self/mountinfo");
    for (std::string line; std::getline(table, line);) {
        std::string_view text = line;
        if (const recording::MountLine mount = recording::take_mount_line(text); mount.type == "lustre")
            devices.insert(mount.device);
    }
    return devices;
}

// A name such as /dev/stdout or /proc/self/fd/3 means another file in this process than it did in the program.
bool means_the_same_here(std::string_view path) {
    return path.starts_with('/') && !path.starts_with("/dev/") && !path.starts_with("/proc/");
}

struct UsedFile {
    analysis::FileRow row;
    Reading::Facts facts;
};

// Adds up the use that processes made of files on Lustre.
class UsedFiles {
public:
    explicit UsedFiles(std::set<uint32_t> devices) : devices_(std::move(devices)) {}

    void add(const recording::ProcessFile& process) {
        const recording::Header& header = process.header;
        const Timebase since_1970 = analysis::timebase_of(header, 0);
        process.for_each_file([&](recording::FileData& data) {
            if (data.kind != FileKind::regular || !devices_.contains(data.device) || !means_the_same_here(data.path))
                return;
            convert_times(data.counters, since_1970);
            const analysis::Cost cost = analysis::cost_of(data.counters);
            if (cost.opens + cost.calls[reading] + cost.calls[writing] + cost.mapped_bytes == 0)
                return;
            UsedFile& file = files_[std::string(data.path)];
            file.row.device = data.device;
            file.row.cost += cost;
            // If calls were not timed, the end of their process has to stand for them.
            const uint64_t end = since_1970.moment(std::max(header.start_ticks, header.end_ticks));
            const uint64_t last = header.level >= Level::time ? analysis::last_moment_of(data.counters) : 0;
            const uint64_t first = last != 0 ? first_moment_with_file(data.counters, last) : end;
            file.facts.first_use = std::min(file.facts.first_use, static_cast<int64_t>(first));
            file.facts.last_use = std::max(file.facts.last_use, static_cast<int64_t>(last != 0 ? last : end));
        });
    }

    std::vector<UsedFile> take_costliest_first() {
        std::vector<UsedFile> files;
        files.reserve(files_.size());
        for (auto& [path, file] : files_)
            files.emplace_back(std::move(file)).row.path = path;
        std::ranges::sort(files, analysis::costs_more, &UsedFile::row);
        return files;
    }

private:
    // The start of an open does not count, because the open may be what creates the file.
    static uint64_t first_moment_with_file(const FileCounters& counters, uint64_t last) {
        uint64_t first = last;
        for (const uint64_t moment :
             {counters.open_seek_stat.opening.end, counters.stream.opening.end, counters.open_seek_stat.closing.start,
              counters.stream.closing.start, counters.transfers[reading].span.start,
              counters.transfers[writing].span.start, counters.stream.transfers[reading].span.start,
              counters.stream.transfers[writing].span.start})
            if (moment != 0)
                first = std::min(first, moment);
        return first;
    }

    std::set<uint32_t> devices_;
    std::unordered_map<std::string, UsedFile> files_;
};

int64_t ns_of(const statx_timestamp& time) {
    return std::min<int64_t>(time.tv_sec, INT64_MAX / ns_per_second - 1) * ns_per_second + time.tv_nsec;
}

// The times are taken after the attribute, so that they also give away a file that is replaced at this very moment.
Reading read_layout(const UsedFile& file) {
    Reading reading{file.facts, file.row.path};
    Reading::Facts& facts = reading.facts;
    const char* path = reading.path.c_str();
    facts.read_at = clock_ns(CLOCK_REALTIME);
    std::string attribute(XATTR_SIZE_MAX, '\0');
    const ssize_t size = getxattr(path, formats::lustre::attribute_name, attribute.data(), attribute.size());
    constexpr unsigned wanted = STATX_TYPE | STATX_CTIME | STATX_BTIME;
    struct statx name {};
    const bool is_there = size >= 0 && statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, wanted, &name) == 0;
    struct statx status = name;
    if (!is_there || (S_ISLNK(name.stx_mode) && statx(AT_FDCWD, path, 0, wanted, &status) != 0)) {
        facts.outcome = Reading::Outcome::failed;
        facts.error = errno;
    } else if (!S_ISREG(status.stx_mode) ||
               recording::short_device(status.stx_dev_major, status.stx_dev_minor) != file.row.device) {
        facts.outcome = Reading::Outcome::other_file;
    } else {
        reading.attribute = attribute.substr(0, size);
        facts.changed = std::max(ns_of(name.stx_ctime), ns_of(status.stx_ctime));
        facts.created = (status.stx_mask & STATX_BTIME) != 0 ? ns_of(status.stx_btime) : 0;
    }
    return reading;
}

std::vector<Reading> read_layouts(const std::vector<UsedFile>& files, size_t limit) {
    const auto deadline = std::chrono::steady_clock::now() + longest_time;
    std::vector<Reading> readings;
    for (const UsedFile& file : files) {
        if (readings.size() == limit || std::chrono::steady_clock::now() > deadline) {
            readings.push_back({{.outcome = Reading::Outcome::files_unread, .read_at = clock_ns(CLOCK_REALTIME)}});
            break;
        }
        readings.push_back(read_layout(file));
    }
    return readings;
}

// A large job has thousands of files in its directory, so a rank or a node looks only into this node's pack, if there
// is one.
std::vector<fs::path> files_to_search(const fs::path& directory, bool of_all_nodes) {
    if (const fs::path pack = recording::pack_of(directory, own_host()); !of_all_nodes && fs::exists(pack))
        return {pack};
    std::vector<fs::path> files;
    for (const auto& entry : fs::directory_iterator(directory))
        if (entry.path().extension() == recording::file_suffix &&
            (of_all_nodes || entry.path().filename().string().find(own_host() + '-') != std::string::npos))
            files.push_back(entry.path());
    return files;
}

// A negative `rank` stands for any. Of a process that was packed twice, the later copy counts.
std::map<recording::ImageKey, recording::Stored> processes_in(const std::vector<fs::path>& files, int rank) {
    std::map<recording::ImageKey, recording::Stored> processes;
    for (const fs::path& file : files) {
        try {
            for (const recording::Listed& image : recording::list_recordings(file).images)
                if (rank < 0 || image.header.rank == rank)
                    processes[key_of(image.header)] = image.stored;
        } catch (const recording::BadRecording&) { // The report will name this file.
            continue;
        }
    }
    return processes;
}

void store_layouts(const fs::path& directory, bool of_all_nodes, int rank) {
    try {
        std::set<uint32_t> devices = lustre_devices();
        if (devices.empty())
            return;
        UsedFiles files(std::move(devices));
        for (const auto& [key, stored] : processes_in(files_to_search(directory, of_all_nodes), rank)) {
            try {
                files.add(recording::ProcessFile(stored));
            } catch (const recording::BadRecording&) { // The report will name this file.
                continue;
            }
        }
        const std::vector<Reading> readings =
            read_layouts(files.take_costliest_first(), rank < 0 ? most_files : most_files_of_a_rank);
        if (!readings.empty())
            formats::lustre::append_readings(directory, own_host(), readings);
    } catch (const std::exception& error) {
        complain(std::string(error.what()) + "; the recording has no Lustre layouts from here");
    }
}

} // namespace

void store_layouts_of_run(const fs::path& directory, int rank) {
    store_layouts(directory, rank < 0, rank);
}

void store_layouts_of_node(const fs::path& directory) {
    store_layouts(directory, false, -1);
}

} // namespace iogauge::cli
