#include "command/load/processes.hpp"

#include "command/load/listing.hpp"
#include "core/base/job_place.hpp"
#include "core/base/text.hpp"

#include <fnmatch.h>
#include <set>

namespace iogauge::analysis {
namespace {

namespace fs = std::filesystem;
using recording::Ending;
using recording::Header;

bool continues(const Header& earlier, const Header& later) {
    return text_of(earlier.host) == text_of(later.host) && earlier.pid == later.pid &&
           earlier.pid_namespace == later.pid_namespace && (later.traits & recording::began_by_fork) == 0 &&
           (earlier.ending == Ending::exec || (earlier.ending == Ending::unknown &&
                                               earlier.parent_pid == later.parent_pid && earlier.rank == later.rank));
}

bool runs_job_launcher(const Header& header) {
    return (header.traits & recording::is_script) == 0 && is_job_launcher(text_of(header.program));
}

// A launcher's children that are no ranks, such as ssh, are part of it. So is a rank's process until it execs.
void set_job_launchers_apart(std::vector<std::vector<Image>>& processes, Inventory& inventory) {
    std::set<std::pair<std::string, int>> launching;
    for (std::vector<Image>& images : processes) {
        const Header& last = images.back().header;
        const std::string host(text_of(last.host));
        const bool is_helper = last.rank < 0 && launching.contains({host, last.parent_pid});
        if (is_helper || runs_job_launcher(last))
            launching.emplace(host, last.pid);
        const bool became_launcher = is_helper || runs_job_launcher(last);
        const auto own = std::stable_partition(images.begin(), images.end(), [&](const Image& image) {
            return !is_helper && !runs_job_launcher(image.header);
        });
        // What ran before it in the same process, a job script say, is the user's.
        if (became_launcher && own != images.begin())
            own[-1].became_launcher = true;
        std::move(own, images.end(), std::back_inserter(inventory.job_launchers));
        images.erase(own, images.end());
    }
    std::erase_if(processes, [](const auto& images) { return images.empty(); });
}

void assign_ranks(std::vector<std::vector<Image>> processes, Inventory& inventory, bool helpers_as_rank_0) {
    int ranks = 0;
    for (const Image& launcher : inventory.launchers)
        ranks = std::max(ranks, static_cast<int>(launcher.header.ranks));
    for (std::vector<Image>& images : processes) {
        int rank = -1;
        for (const Image& image : images) {
            rank = image.header.rank >= 0 ? image.header.rank : rank;
            ranks = std::max({ranks, rank + 1, static_cast<int>(image.header.ranks)});
        }
        inventory.processes.push_back({rank, std::move(images)});
    }
    int next_rank = ranks;
    for (ProcessImages& process : inventory.processes)
        if (process.rank < 0)
            process.rank = helpers_as_rank_0 ? 0 : next_rank++;
    std::stable_sort(inventory.processes.begin(), inventory.processes.end(),
                     [](const ProcessImages& a, const ProcessImages& b) { return a.rank < b.rank; });

    if (inventory.is_part_of_recording)
        return;
    int expected = 0;
    const auto reach = [&](int rank) {
        if (rank > expected)
            inventory.missing_ranks.push_back({expected, rank - 1});
        expected = std::max(expected, rank + 1);
    };
    for (const ProcessImages& process : inventory.processes)
        reach(process.rank);
    reach(ranks);
}

// Counts the gaps in the numbering of each node's files. See Header::series.
uint64_t count_lost_files(const Inventory& inventory) {
    struct Series {
        uint64_t first = UINT32_MAX;
        uint64_t last = 0;
        uint64_t found = 0;
    };
    std::map<std::pair<std::string_view, uint32_t>, Series> all;
    for (const Image* image : inventory.in_merging_order()) {
        const Header& header = image->header;
        // A directory that is being written can be listed with a later file and without an earlier one.
        if (image->is_running || (header.ending == Ending::unknown && image->packed_while_running))
            return 0;
        const bool is_launcher = header.source == recording::Source::launcher;
        if (header.series == 0 || (is_launcher && header.last_serial <= header.serial))
            continue;
        Series& series = all[{text_of(header.host), header.series}];
        series.first = std::min<uint64_t>(series.first, uint64_t{header.serial} + (is_launcher ? 1 : 0));
        series.last = std::max<uint64_t>(series.last, is_launcher ? header.last_serial : header.serial);
        series.found += is_launcher ? 0 : 1;
    }
    uint64_t lost = 0;
    for (const auto& [key, series] : all)
        lost += excess(series.last + 1, series.first + series.found);
    return inventory.is_part_of_recording || !inventory.errors.empty() ? 0 : excess(lost, inventory.unbegun.size());
}

// Whether a file among the inputs has others of its recording beside it that are not.
bool lacks_siblings(std::span<const fs::path> inputs) {
    std::error_code ignored;
    // A file that a user has renamed has been taken out of its recording.
    const auto is_member = [](const fs::path& file) {
        return std::ranges::any_of(
            std::array{"run.iog", "run-[0-9]*.iog", "*@*.iog", "*@*.iog.gz", "*-[0-9]*-[0-9]*.iog"},
            [&](const char* glob) { return fnmatch(glob, file.filename().c_str(), 0) == 0; });
    };
    std::set<fs::path> named;
    std::set<fs::path> directories;
    for (const fs::path& input : inputs) {
        const bool is_file = fs::is_regular_file(input, ignored);
        const fs::path directory = fs::weakly_canonical(is_file ? fs::absolute(input).parent_path() : input, ignored);
        named.insert(is_file ? directory / input.filename() : directory);
        if (is_file && is_member(input))
            directories.insert(directory);
    }
    return std::ranges::any_of(directories, [&](const fs::path& directory) {
        const auto is_left_out = [&](const fs::path& file) { return is_member(file) && !named.contains(file); };
        const fs::directory_iterator entries(directory, ignored);
        return !named.contains(directory) && std::any_of(begin(entries), end(entries), is_left_out);
    });
}

} // namespace

Inventory take_inventory(std::span<const fs::path> inputs, bool helpers_as_rank_0) {
    Inventory inventory;
    inventory.is_part_of_recording = lacks_siblings(inputs);
    std::vector<Image> images;
    for (Image& image : list_images(inputs, inventory))
        (image.header.source == recording::Source::launcher ? inventory.launchers : images).push_back(std::move(image));
    const auto identity = [](const Image& image) {
        return std::tuple(text_of(image.header.host), image.header.pid_namespace, image.header.pid,
                          image.header.start_boottime_ns);
    };
    std::sort(images.begin(), images.end(), [&](const Image& a, const Image& b) { return identity(a) < identity(b); });
    std::vector<std::vector<Image>> processes;
    for (Image& image : images) {
        if (processes.empty() || !continues(processes.back().back().header, image.header))
            processes.emplace_back();
        image.process = processes.size() - 1;
        processes.back().push_back(std::move(image));
    }
    inventory.process_count = processes.size();
    for (Image& launcher : inventory.launchers)
        launcher.process = inventory.process_count++;
    std::stable_sort(processes.begin(), processes.end(), [](const auto& a, const auto& b) {
        return a.front().header.start_realtime_ns < b.front().header.start_realtime_ns;
    });
    std::stable_sort(inventory.launchers.begin(), inventory.launchers.end(),
                     [](const Image& a, const Image& b) { return a.header.rank < b.header.rank; });
    set_job_launchers_apart(processes, inventory);
    assign_ranks(std::move(processes), inventory, helpers_as_rank_0);
    inventory.lost_files = count_lost_files(inventory);
    return inventory;
}

std::vector<const Image*> Inventory::in_merging_order() const {
    std::vector<const Image*> order;
    const auto add = [&](const std::vector<Image>& images) {
        for (const Image& image : images)
            order.push_back(&image);
    };
    add(launchers);
    add(job_launchers);
    for (const ProcessImages& process : processes)
        add(process.images);
    return order;
}

int64_t Inventory::start_realtime_ns() const {
    int64_t start = INT64_MAX;
    for (const Image* image : in_merging_order())
        start = std::min(start, image->header.start_realtime_ns);
    return start;
}

Timebase timebase_of(const Header& header, int64_t job_start_realtime_ns) {
    return {header.ns_per_tick, header.start_ticks,
            excess(header.start_realtime_ns, static_cast<uint64_t>(job_start_realtime_ns))};
}

Fate fate_of(const Header& header, bool is_running) {
    switch (header.ending) {
    case Ending::exited:
        return Fate::exited;
    case Ending::immediate_exit:
        return Fate::immediate_exit;
    case Ending::signalled:
        return Fate::signalled;
    case Ending::exec:
        return is_running ? Fate::running : Fate::unmeasured_exec;
    case Ending::detached:
        return Fate::detached;
    default:
        return is_running ? Fate::running : Fate::unknown;
    }
}

} // namespace iogauge::analysis
