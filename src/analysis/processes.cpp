#include "analysis/processes.hpp"

#include "base/proc.hpp"
#include "base/text.hpp"
#include "recording/store.hpp"

#include <fmt/format.h>
#include <sstream>
#include <unistd.h>

namespace iogauge::analysis {
namespace {

namespace fs = std::filesystem;
using recording::Ending;
using recording::Header;

std::vector<fs::path> recording_files(const fs::path& input) {
    std::error_code error;
    if (fs::is_regular_file(input, error)) {
        recording::read_header(input);
        return {input};
    }
    std::vector<fs::path> files;
    for (const auto& entry : fs::directory_iterator(input, error))
        if (entry.path().extension() == recording::file_suffix && !entry.path().filename().string().starts_with('.'))
            files.push_back(entry.path());
    if (error)
        throw recording::BadRecording(input, error.message());
    if (files.empty())
        throw recording::BadRecording(input, "not an iogauge recording: it holds no .iog file");
    std::sort(files.begin(), files.end());
    return files;
}

bool is_running_here(const Header& header) {
    char host[sizeof header.host] = {};
    recording::host_name(host);
    const auto boot_moment = [](int64_t realtime_ns, int64_t boottime_ns) { return realtime_ns - boottime_ns; };
    const int64_t boots_apart = boot_moment(header.start_realtime_ns, header.start_boottime_ns) -
                                boot_moment(clock_ns(CLOCK_REALTIME), clock_ns(CLOCK_BOOTTIME));
    if (text_of(host) != text_of(header.host) || std::abs(boots_apart) > 30 * ns_per_second)
        return false;

    // A later process with the same id began after this recording did.
    const ProcFile stat(header.pid, "stat");
    std::istringstream fields(std::string(stat.text().substr(stat.text().rfind(')') + 1)));
    std::vector<std::string> words{std::istream_iterator<std::string>(fields), {}};
    constexpr size_t state = 0;
    constexpr size_t threads = 17;
    constexpr size_t start_time = 19;
    if (words.size() <= start_time || (words[state] == "Z" && words[threads] == "1"))
        return false;
    return std::stoll(words[start_time]) * (ns_per_second / sysconf(_SC_CLK_TCK)) <= header.start_boottime_ns;
}

bool continues(const Header& earlier, const Header& later) {
    return text_of(earlier.host) == text_of(later.host) && earlier.pid == later.pid &&
           (earlier.ending == Ending::exec ||
            (earlier.ending == Ending::unknown && earlier.parent_pid == later.parent_pid));
}

} // namespace

Inventory take_inventory(const fs::path& input) {
    Inventory inventory;
    std::vector<Image> images;
    for (const fs::path& file : recording_files(input)) {
        try {
            const Header header = recording::read_header(file);
            (header.source == recording::Source::launcher ? inventory.launchers : images).push_back({file, header});
        } catch (const recording::UnbegunRecording& error) {
            inventory.unbegun.emplace_back(error.what());
        } catch (const recording::BadRecording& error) {
            inventory.errors.emplace_back(error.what());
        }
    }
    const auto identity = [](const Image& image) {
        return std::tuple(text_of(image.header.host), image.header.pid, image.header.start_boottime_ns);
    };
    std::sort(images.begin(), images.end(), [&](const Image& a, const Image& b) { return identity(a) < identity(b); });
    auto& processes = inventory.processes;
    for (Image& image : images) {
        if (processes.empty() || !continues(processes.back().back().header, image.header))
            processes.emplace_back();
        processes.back().push_back(std::move(image));
    }
    std::stable_sort(processes.begin(), processes.end(), [](const auto& a, const auto& b) {
        return a.front().header.start_realtime_ns < b.front().header.start_realtime_ns;
    });
    return inventory;
}

Fate fate_of(const Header& header) {
    switch (header.ending) {
    case Ending::exited:
        return Fate::exited;
    case Ending::immediate_exit:
        return Fate::immediate_exit;
    case Ending::signalled:
        return Fate::signalled;
    case Ending::exec:
        return Fate::unmeasured_exec;
    case Ending::detached:
        return Fate::detached;
    default:
        return is_running_here(header) ? Fate::running : Fate::unknown;
    }
}

} // namespace iogauge::analysis
