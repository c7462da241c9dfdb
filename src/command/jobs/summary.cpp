#include "command/jobs/summary.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/findings.hpp"
#include "command/analysis/path_kinds.hpp"
#include "command/load/input.hpp"
#include "command/views/filesystems.hpp"
#include "command/views/gaps.hpp"
#include "command/views/notes.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <pwd.h>

namespace iogauge::jobs {
namespace {

namespace fs = std::filesystem;
using analysis::HeatMap;
using analysis::Job;
using Json = nlohmann::json;

double in_seconds(uint64_t ns) {
    return static_cast<double>(ns) / ns_per_second;
}

std::string name_text(std::string_view name) {
    constexpr size_t longest = 256;
    return as_utf8(name.substr(0, longest));
}

Json with_traffic(Json row, const Traffic& traffic) {
    const auto put = [&](const char* name, uint64_t count) { row[name] = std::min<uint64_t>(count, INT64_MAX); };
    put("bytes_read", traffic.bytes[reading]);
    put("bytes_written", traffic.bytes[writing]);
    put("reads", traffic.calls[reading]);
    put("writes", traffic.calls[writing]);
    put("metadata_calls", traffic.metadata_calls);
    return row;
}

Traffic traffic_of(const analysis::Cost& cost) {
    return {cost.bytes, cost.calls, cost.metadata_calls};
}

// Darshan has only the number, so the number decides wherever this machine knows it.
std::string user_of(const Job& job) {
    if (const passwd* account = job.user_id ? getpwuid(*job.user_id) : nullptr)
        return account->pw_name;
    return !job.scheduler.user.empty() ? job.scheduler.user : job.user_id ? std::to_string(*job.user_id) : "(unknown)";
}

// A batch job's command is its script, which says little. So this is its MPI program, or else the one with the most
// time in I/O.
std::string program_of(const Job& job) {
    std::map<std::string, std::tuple<bool, uint64_t, uint64_t>> weights;
    for (const analysis::ProcessRow& process : job.processes) {
        const analysis::OperationSums io = sum_of(analysis::operations_in(process.totals), analysis::is_io);
        auto& [uses_mpi, time, bytes] = weights[fs::path(process.program).filename()];
        uses_mpi |= process.called_mpi;
        time += analysis::excess(io.time, process.pipe_time);
        bytes += io.bytes;
    }
    weights.erase("");
    const auto heaviest = std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
    const std::string name = heaviest != weights.end() ? heaviest->first : job.command.front();
    // Slurm runs a copy of the script under this name.
    return fs::path(name == "slurm_script" && !job.scheduler.name.empty() ? job.scheduler.name : name).filename();
}

// Other tools' logs have no timeline by file system, so each file's calls are spread over the time that it was in use.
HeatMap estimate_activity(const Job& job, uint64_t elapsed) {
    std::map<std::optional<uint32_t>, int> by_mount;
    for (size_t index = 0; index < job.file_systems.size(); ++index)
        by_mount[job.file_systems[index].mount] = static_cast<int>(index);
    HeatMap heat;
    for (const analysis::FileRow& file : job.files) {
        const auto system = by_mount.find(file.mount);
        if (system == by_mount.end())
            continue;
        const auto add = [&](Interval span, const Traffic& traffic) {
            const bool is_known = span.end != 0 && span.start <= elapsed;
            heat.add(system->second,
                     is_known ? Interval{span.start, std::min(span.end, elapsed)} : Interval{0, elapsed}, traffic);
        };
        const FileCounters counters = file.detail.is_empty() ? FileCounters{} : file.detail.unpack().counters;
        for (const Direction direction : directions)
            add(analysis::effort_of(counters, direction).span,
                Traffic::of(operation_of(direction), file.cost.calls[direction], file.cost.bytes[direction]));
        add({file.opening.start, analysis::last_moment_of(counters)}, {.metadata_calls = file.cost.metadata_calls});
    }
    return heat;
}

class Summariser {
public:
    explicit Summariser(const Job& job) : job_(job), start_(in_seconds(job.start_realtime_ns)) {
        for (const auto& [system, cells] : job.heat_by_file_system.ranks)
            for (const HeatMap::Cell& cell : cells)
                length_ = std::max(length_, (cell.column + 1) * job.heat_by_file_system.column_ns);
        length_ = job.elapsed.value_or(length_);
    }

    Summary run() {
        summary_["jobs"] = Json::array({job_row()}); // Clang takes bare braces around one value for a copy.
        const HeatMap heat = job_.holds.operations ? job_.heat_by_file_system : estimate_activity(job_, length_);
        for (const size_t index : report::used_file_systems(job_)) {
            const analysis::FileSystem& system = job_.file_systems[index];
            const std::string mount = name_text(report::name_of(job_, system));
            // Processes that have added only to the totals leave their pipes and files in one sum.
            const bool is_mixed = job_.spilled_processes != 0 || (job_.notes & recording::detail_lost) != 0;
            if (system.is_waited_on || (system.mount ? !analysis::is_storage_mount(mount) : is_mixed))
                continue;
            Json row{{"mount", mount}};
            if (system.mount)
                row["type"] = name_text(job_.mounts[*system.mount].type);
            if (job_.is_timed())
                row["seconds"] = in_seconds(system.cost.time);
            summary_["file_systems"].push_back(with_traffic(row, traffic_of(system.cost)));
            add_activity(mount, heat, static_cast<int>(index), traffic_of(system.cost));
        }
        for (const analysis::Finding& finding : analysis::judge(job_).findings)
            summary_["findings"].push_back(
                {{"kind", finding.kind},
                 {"seconds", in_seconds(finding.time)},
                 {"core_hours", in_seconds(finding.time) * static_cast<double>(ranks()) / 3600},
                 {"path", finding.path.empty() ? Json() : Json(as_utf8(finding.path))}});
        return summary_;
    }

private:
    [[nodiscard]] size_t ranks() const {
        return std::max<size_t>(job_.has_chosen_level ? job_.mpi.size() : job_.process_count(), 1);
    }

    [[nodiscard]] Json job_row() const {
        // Two logs of one job can start in the same second. A recording has nanoseconds, and may grow later.
        const std::string contents =
            job_.has_chosen_level ? ""
                                  : fmt::format("{} {} {}", job_.command, length_, analysis::cost_of_files(job_).time);
        Json row{{"identity", fingerprint_of(fmt::format("{} {} {} {} {}", job_.origin, job_.scheduler.id,
                                                         job_.user_id.value_or(0), job_.start_realtime_ns, contents))},
                 {"user", name_text(user_of(job_))},
                 {"program", name_text(program_of(job_))},
                 {"origin", job_.origin},
                 {"start_time", start_},
                 {"end_time", start_ + in_seconds(length_)},
                 {"processes", job_.process_count()},
                 {"ranks", ranks()},
                 {"has_all_metadata", job_.holds.operations ? 1 : 0},
                 {"command", as_utf8(report::command_line(job_))}};
        if (!job_.scheduler.id.empty())
            row["id"] = name_text(job_.scheduler.id);
        if (job_.fate != analysis::Fate::untold)
            row["status"] = report::fate_text(job_.fate, job_.code);
        if (const char* gap =
                report::could_hold_io(job_) ? report::gap_in_files(job_, {}) : "the input holds no I/O calls")
            row["gap"] = gap;
        return row;
    }

    void add_activity(const std::string& mount, const HeatMap& heat, int system, Traffic unplaced) {
        constexpr uint64_t shortest = 8 * ns_per_second;
        const uint64_t joined = std::max<uint64_t>(shortest / heat.column_ns, 1);
        const auto add = [&](uint64_t start, uint64_t end, Traffic traffic) {
            const Json row{{"mount", mount},
                           {"start_time", start_ + in_seconds(std::min(start, length_))},
                           {"end_time", start_ + in_seconds(std::min(end, length_))}};
            if (std::ranges::count(words_of(traffic), 0) != std::ssize(words_of(traffic)))
                summary_["activity"].push_back(with_traffic(row, traffic));
        };
        std::map<uint64_t, std::pair<Interval, Traffic>> intervals;
        if (const auto cells = heat.ranks.find(system); cells != heat.ranks.end()) {
            for (const HeatMap::Cell& cell : cells->second) {
                const uint64_t start = cell.column * heat.column_ns;
                auto& interval =
                    intervals.try_emplace(cell.column / joined, Interval{start, 0}, Traffic{}).first->second;
                interval.first.end = start + heat.column_ns;
                add_sums<Traffic>(interval.second, take_sums<Traffic>(unplaced, cell));
            }
        }
        for (const auto& [number, interval] : intervals)
            add(interval.first.start, interval.first.end, interval.second);
        add(0, length_, unplaced);
    }

    const Job& job_;
    double start_;
    uint64_t length_ = 0;
    Summary summary_;
};

} // namespace

Summary summarise(const fs::path& input) {
    analysis::LoadOptions options = analysis::for_findings({.heat = true});
    options.details = !formats::is_recording(input);
    options.sites = false; // Source lines would mean opening the job's programs, and no finding depends on them.
    const Job job = formats::load_job(input, options);
    if (job.is_empty())
        throw std::runtime_error(job.why_empty());
    Summary summary = Summariser(job).run();
    for (const std::string& error : job.errors)
        summary["errors"].push_back(as_utf8(error));
    summary["is_running"] = job.has_process_that(analysis::Fate::running);
    return summary;
}

// This is FNV-1a.
int64_t fingerprint_of(std::string_view text) {
    uint64_t hash = 0xcbf2'9ce4'8422'2325;
    for (const unsigned char byte : text)
        hash = (hash ^ byte) * 0x100'0000'01b3;
    return static_cast<int64_t>(hash);
}

} // namespace iogauge::jobs
