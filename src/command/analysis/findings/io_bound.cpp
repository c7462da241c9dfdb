#include "command/analysis/findings/io_bound.hpp"

#include "command/analysis/findings/evidence.hpp"
#include "command/analysis/human.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

constexpr uint64_t least_time = 200'000'000;
constexpr uint64_t large_call = 1 << 20;

struct Unexplained {
    const Lane* lane = nullptr;
    uint64_t time = 0;
    Pattern costliest = Pattern::plain_reads;
};

// A rank that comes early to a collective call waits in it. The rank that spent least there waited least, so its time
// is the nearest to that of the I/O itself.
uint64_t least_collective_time(const Symptoms& all) {
    uint64_t least = UINT64_MAX;
    for (const Lane& lane : all.lanes)
        if (const uint64_t time = lane.at_stake(Pattern::collective); time != 0)
            least = std::min(least, time);
    return least;
}

Unexplained unexplained_in(const Lane& lane, const ByPattern<bool>& is_raised, uint64_t collective_limit) {
    Unexplained rest{&lane};
    uint64_t most = 0;
    uint64_t explained = 0;
    for (size_t index = 0; index < static_cast<size_t>(Pattern::straggler); ++index) {
        const auto pattern = static_cast<Pattern>(index);
        const Amounts& amounts = lane.symptoms[pattern].amounts;
        const uint64_t time =
            std::min(amounts.at_stake, pattern == Pattern::collective ? collective_limit : UINT64_MAX);
        rest.time += time;
        if (is_raised[pattern])
            explained += amounts.spent;
        else if (std::exchange(most, std::max(most, time)) < time)
            rest.costliest = pattern;
    }
    if (is_raised[Pattern::straggler])
        explained += lane.symptoms[Pattern::straggler].amounts.spent;
    rest.time = most == 0 ? 0 : excess(rest.time, explained);
    return rest;
}

std::string file_system_text(const Job& job, std::string_view path) {
    const auto file = std::ranges::find(job.files, path, &FileRow::path);
    if (file == job.files.end() || !file->mount)
        return {};
    const recording::Mount& mount = job.mounts[*file->mount];
    return fmt::format(" It lies on {} ({}).", mount.point, mount.type);
}

uint64_t calls_in(const FileTraffic& traffic) {
    return std::max<uint64_t>(traffic.calls[reading] + traffic.calls[writing], 1);
}

std::string traffic_text(const FileTraffic& traffic) {
    std::string text =
        fmt::format("The costliest file had {} of {} in all, which took {}{}: {} a call, and {}/s{}.",
                    transfers_text(traffic.calls[reading], traffic.calls[writing]), human_bytes(traffic.bytes),
                    human_time(traffic.time), traffic.ranks > 1 ? ", summed over the ranks" : "",
                    human_time(traffic.time / calls_in(traffic)),
                    human_bytes(scaled(traffic.bytes, ratio(1'000'000'000, traffic.time))),
                    traffic.ranks > 1 ? " for each rank" : "");
    if (traffic.sync_time != 0)
        text += fmt::format(" Its syncs took {}.", human_time(traffic.sync_time));
    return text;
}

std::string_view advice_for(Pattern pattern, const FilePattern& file) {
    if (pattern == Pattern::lock_waits || is_of_lookups(pattern))
        return "The calls are slow rather than many. See whether the file server is busy, or whether they wait for "
               "another program, as an open of a named pipe does.";
    const bool is_small = file.traffic.bytes / calls_in(file.traffic) < large_call;
    if (pattern == Pattern::collective)
        return is_small ? larger_collectives
                        : "See whether enough ranks do the I/O beneath the collective calls (the hint cb_nodes), and "
                          "whether the file has enough stripes.";
    if (file.traffic.sync_time > file.traffic.time)
        return "A sync lasts until the storage has the data. Write less, sync in another thread while computing, or "
               "use faster storage.";
    return is_small ? "Larger calls, several calls at a time, or storage with a lower latency could help."
                    : "The calls are large already. Move fewer bytes, overlap the I/O with computing, or use faster "
                      "storage.";
}

} // namespace

std::optional<Finding> io_bound(const Job& job, uint64_t run, const ByPattern<bool>& is_raised) {
    const uint64_t collective_limit = least_collective_time(*job.symptoms);
    Unexplained worst;
    for (const Lane& lane : job.symptoms->lanes)
        if (const Unexplained own = unexplained_in(lane, is_raised, collective_limit); own.time > worst.time)
            worst = own;
    const uint64_t time = std::min(worst.time, run);
    if (time < least_time || time < run / 10)
        return std::nullopt;

    const Pattern pattern = worst.costliest;
    const Symptom& symptom = worst.lane->symptoms[pattern];
    Finding finding = finding_at(job, pattern, symptom, *worst.lane);
    finding.kind = "io_bound";
    finding.title = "I/O that fits no known pattern";
    finding.time = time;
    finding.is_waste = false;
    finding.evidence = pattern == Pattern::lock_waits || is_of_lookups(pattern)
                           ? evidence_of(pattern, symptom, *worst.lane)
                           : traffic_text(symptom.in_file.traffic) + file_system_text(job, symptom.path);
    finding.advice = advice_for(pattern, symptom.in_file);
    return finding;
}

} // namespace iogauge::analysis
