#include "command/cluster/live_counters.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/path_kinds.hpp"
#include "command/launch/unpacked_file.hpp"
#include "command/load/processes.hpp"
#include "command/load/recorded_file_systems.hpp"
#include "core/base/proc.hpp"
#include "core/recording/mounts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sys/file.h>

namespace iogauge::cluster {
namespace {

namespace fs = std::filesystem;

struct State {
    // A device keeps the name that it had when the job first used it, even if it is unmounted.
    std::map<uint32_t, std::string> mounts;
    std::map<std::string, LiveCounters> running; // by process
    std::set<std::string> ended;                 // processes whose files are still there
    LiveCounters of_ended;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, mounts, running, ended, of_ended)

template <class Combine>
void combine(LiveCounters& into, const LiveCounters& from, Combine how) {
    for (const auto& [mount, operations] : from)
        for (size_t index = 0; index < operations.size(); ++index)
            std::ranges::transform(into[mount][index], operations[index], into[mount][index].begin(), how);
}

// A device can be mounted in several places, and gets the shortest name.
std::string mount_point_of(uint32_t device) {
    static const ProcFile table(ProcFile::own_process, "mountinfo");
    std::string_view point;
    for (std::string_view rest = table.text(); !rest.empty();)
        if (const recording::MountLine line = recording::take_mount_line(rest);
            line.device == device && (point.empty() || line.point.size() < point.size()))
            point = line.point;
    std::string plain(point.size(), '\0');
    plain.resize(recording::unescape_mount_point(point, plain.data()) - plain.data());
    return plain.empty() ? "(other)" : as_utf8(plain);
}

LiveCounters counters_in(const recording::ProcessFile& file, State& state) {
    LiveCounters counters;
    const Timebase timebase = analysis::timebase_of(file.header, 0);
    for (const recording::Record& record : file.records_of(recording::Kind::device_calls)) {
        const auto counted = record.as<DeviceCalls>();
        const auto device = static_cast<DeviceKey>(record.tag.subject);
        const auto operation = analysis::operation_in(record);
        // Pipes, sockets and character devices have their kind in the high bits.
        if (device >> device_bits != 0 || !operation)
            continue;
        const auto [mount, is_new] = state.mounts.try_emplace(device);
        if (is_new)
            mount->second = mount_point_of(device);
        if (*operation == IoOperation::wait || !analysis::is_storage_mount(mount->second))
            continue;
        const std::string_view name =
            is_metadata(*operation) ? "metadata" : io_operation_names[static_cast<size_t>(*operation)];
        OperationCounters& sums =
            counters[mount->second].at(std::ranges::find(counted_operations, name) - counted_operations.begin());
        sums[calls] += counted.calls;
        sums[bytes] += counted.bytes;
        sums[nanoseconds] += timebase.duration(counted.time);
    }
    return counters;
}

// Returns the process's name in the state.
std::string count_process(const fs::path& path, State& state) {
    const cli::UnpackedFile file(path);
    std::string name = fmt::format("{}@{}", as_utf8(path.filename().native()), file.header().start_boottime_ns);
    if (state.ended.contains(name))
        return name;
    const bool has_ended = file.is_finished();
    analysis::await_buffered_calls(path, file.header());
    // A time can fall a little, as the process learns its clock's rate better.
    combine(state.running[name], counters_in(recording::ProcessFile({path}), state),
            [](uint64_t old, uint64_t now) { return std::max(old, now); });
    if (has_ended) {
        add_counters(state.of_ended, state.running.extract(name).mapped());
        state.ended.insert(name);
    }
    return name;
}

} // namespace

Descriptor lock_directory(const fs::path& local) {
    Descriptor directory(open(local.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    flock(directory, LOCK_EX);
    return directory;
}

void add_counters(LiveCounters& sums, const LiveCounters& more) {
    combine(sums, more, std::plus());
}

LiveCounters update_counters(const fs::path& local) {
    const Descriptor lock = lock_directory(local);
    if (!fs::exists(local))
        return {};
    State state;
    if (std::ifstream stored(local / counters_file); stored)
        state = nlohmann::json::parse(stored);
    std::set<std::string> present;
    bool all_read = true;
    for (const fs::path& path : fs::directory_iterator(local)) {
        try {
            if (path.extension() == recording::file_suffix)
                present.insert(count_process(path, state));
        } catch (const recording::BadRecording&) { // Its last counters stand, and `collect` will name it.
            all_read = false;
        }
    }
    std::erase_if(state.ended, [&](const std::string& name) { return all_read && !present.contains(name); });
    std::ofstream part(local / new_counters_file);
    if (!(part << nlohmann::json(state)).flush())
        throw std::system_error(errno, std::generic_category(), fmt::format("cannot write in '{}'", local.string()));
    fs::rename(local / new_counters_file, local / counters_file);

    LiveCounters sums = state.of_ended;
    for (const auto& [name, counters] : state.running)
        add_counters(sums, counters);
    return sums;
}

} // namespace iogauge::cluster
