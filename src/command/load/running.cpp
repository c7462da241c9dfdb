#include "command/load/running.hpp"

#include "command/analysis/arithmetic.hpp"
#include "core/base/proc.hpp"
#include "core/base/text.hpp"
#include "core/recording/pending.hpp"
#include "core/recording/store.hpp"

#include <filesystem>
#include <iterator>
#include <map>
#include <mutex>
#include <sstream>
#include <unistd.h>
#include <vector>

namespace iogauge::analysis {
namespace {

using recording::Header;

// Returns the id that a process of another pid namespace has in this one, or 0 if there is no such process.
int pid_from_namespace(const Header& header) {
    static std::mutex lock;
    static std::map<std::pair<uint32_t, int>, int> pids;
    static int64_t listed_ns = 0;
    const std::scoped_lock held(lock);
    // Listing all processes is slow, so one list serves for a moment, unless the process is newer than that.
    if (const int64_t now_ns = clock_ns(CLOCK_BOOTTIME);
        now_ns - listed_ns > ns_per_second / 4 || header.start_boottime_ns >= listed_ns) {
        listed_ns = now_ns;
        pids.clear();
        std::error_code ignored;
        for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
            const auto pid = static_cast<int>(parse_count(entry.path().filename().string()).value_or(0));
            const ProcFile status(pid, "status");
            const std::string_view ids = status.field("NSpid");
            if (const auto innermost = parse_count(ids.substr(ids.rfind('\t') + 1)))
                pids[{pid_namespace_of(pid), static_cast<int>(*innermost)}] = pid;
        }
    }
    const auto found = pids.find({header.pid_namespace, header.pid});
    return found == pids.end() ? 0 : found->second;
}

int pid_here(const Header& header) {
    static const uint32_t own_namespace = pid_namespace_of(ProcFile::own_process);
    return header.pid_namespace == 0 || header.pid_namespace == own_namespace ? header.pid : pid_from_namespace(header);
}

} // namespace

void await_buffered_calls(const std::filesystem::path& file, const Header& header) {
    if ((header.notes & recording::buffers_calls) == 0 || !is_running_here(header))
        return;
    if (const auto store = std::make_unique<recording::Store>(); store->observe(file.native()) == 0) {
        recording::await_buffered_calls(store->header(), pid_here(header));
        store->close();
    }
}

std::string own_host() {
    char host[sizeof(Header::host)] = {};
    recording::host_name(host);
    return host;
}

bool is_running_here(const Header& header) {
    const auto boot_moment = [](int64_t realtime_ns, int64_t boottime_ns) { return realtime_ns - boottime_ns; };
    const int64_t boots_apart = boot_moment(header.start_realtime_ns, header.start_boottime_ns) -
                                boot_moment(clock_ns(CLOCK_REALTIME), clock_ns(CLOCK_BOOTTIME));
    if (own_host() != text_of(header.host) || std::abs(boots_apart) > 30 * ns_per_second)
        return false;

    // A later process with the same id began after this recording did.
    const ProcFile stat(pid_here(header), "stat");
    std::istringstream fields(std::string(stat.text().substr(stat.text().rfind(')') + 1)));
    std::vector<std::string> words{std::istream_iterator<std::string>(fields), {}};
    constexpr size_t state = 0;
    constexpr size_t threads = 17;
    constexpr size_t start_time = 19;
    if (words.size() <= start_time || (words[state] == "Z" && words[threads] == "1"))
        return false;
    return std::stoll(words[start_time]) * (ns_per_second / sysconf(_SC_CLK_TCK)) <= header.start_boottime_ns;
}

bool is_under_way(const Header& header) {
    if (header.ending != recording::Ending::exec)
        return header.ending == recording::Ending::unknown && is_running_here(header);
    const double lived_ns = static_cast<double>(excess(header.end_ticks, header.start_ticks)) * header.ns_per_tick;
    const double ended_ns = static_cast<double>(header.start_boottime_ns) + lived_ns;
    constexpr double time_to_load_ns = 250e6;
    return static_cast<double>(clock_ns(CLOCK_BOOTTIME)) - ended_ns < time_to_load_ns && is_running_here(header);
}

} // namespace iogauge::analysis
