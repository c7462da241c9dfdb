#include "command/views/tools/live.hpp"

#include "command/analysis/escape.hpp"
#include "command/views/summary.hpp"
#include "core/base/text.hpp"
#include "core/recording/store.hpp"

#include <cmath>
#include <fmt/format.h>
#include <sstream>
#include <unordered_map>

namespace iogauge::report {
namespace {

using analysis::Cost;
using analysis::excess;
using analysis::Fate;
using analysis::Job;
using Lines = std::vector<std::string>;

std::vector<int> live_ranks(const Job& job) {
    char here[sizeof recording::Header{}.host] = {};
    recording::host_name(here);
    std::vector<int> ranks; // one for each process, in order
    for (const analysis::ProcessRow& process : job.processes)
        if (process.fate == Fate::running ||
            (process.fate == Fate::unknown && !job.elapsed && process.host != text_of(here)))
            ranks.push_back(process.rank);
    return ranks;
}

Cost cost_of(const Totals& totals) {
    Cost cost;
    for (const Direction direction : directions) {
        cost.bytes[direction] = analysis::kernel_flow(totals, direction).bytes;
        cost.calls[direction] = analysis::kernel_flow(totals, direction).calls;
    }
    return cost;
}

Cost growth(const Cost& before, const Cost& after) {
    Cost cost;
    for (const Direction direction : directions) {
        cost.bytes[direction] = excess(after.bytes[direction], before.bytes[direction]);
        cost.calls[direction] = excess(after.calls[direction], before.calls[direction]);
    }
    cost.opens = excess(after.opens, before.opens);
    cost.time = excess(after.time, before.time);
    return cost;
}

auto weight(const Cost& cost) {
    return std::tuple(cost.time, cost.bytes[reading] + cost.bytes[writing],
                      cost.calls[reading] + cost.calls[writing] + cost.opens);
}

// As in 0,2-5.
std::string ranges_text(const std::vector<int>& ranks) {
    Lines ranges;
    for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
        while (last + 1 < ranks.size() && ranks[last + 1] <= ranks[last] + 1)
            ++last;
        ranges.push_back(ranks[first] == ranks[last] ? fmt::to_string(ranks[first])
                                                     : fmt::format("{}-{}", ranks[first], ranks[last]));
    }
    return fmt::to_string(fmt::join(ranges, ","));
}

// The first row holds the headings.
Lines table_lines(const std::vector<Lines>& rows, size_t left_out) {
    std::stringstream text;
    write_aligned(text, rows);
    Lines lines{""};
    for (std::string line; std::getline(text, line);)
        lines.push_back(line);
    if (left_out != 0)
        lines.push_back(fmt::format("  ({} more)", human_count(left_out)));
    return lines;
}

double seconds_since_start(const Job& job) {
    const uint64_t so_far = excess(clock_ns(CLOCK_REALTIME), job.start_realtime_ns);
    return static_cast<double>(job.elapsed.value_or(so_far)) / ns_per_second;
}

} // namespace

bool may_be_running(const Job& job) {
    return job.fate == Fate::running || !live_ranks(job).empty();
}

Activity::Activity(const Job& before, const Job& after, double seconds)
    : job_(after), seconds_(seconds), moved_(growth(cost_of(before.totals), cost_of(after.totals))),
      metadata_calls_(excess(analysis::metadata_of(after.totals).calls, analysis::metadata_of(before.totals).calls)) {
    std::unordered_map<std::string_view, Cost> earlier;
    for (const analysis::FileRow& row : before.files)
        earlier.emplace(row.path, row.cost);
    // Times alone can seem to grow, when a process measures its clock's rate anew.
    for (const analysis::FileRow& row : after.files)
        if (const Cost cost = growth(earlier[row.path], row.cost);
            std::get<1>(weight(cost)) + std::get<2>(weight(cost)) != 0)
            files_.push_back({row.path, cost});
    std::stable_sort(files_.begin(), files_.end(),
                     [](const BusyFile& a, const BusyFile& b) { return weight(a.cost) > weight(b.cost); });

    const std::vector<int> live = live_ranks(after);
    running_ = live.size();
    std::map<std::string, std::vector<int>> ranks_by_call;
    for (const analysis::MpiRank& rank : after.mpi) {
        const bool is_live = std::binary_search(live.begin(), live.end(), rank.rank);
        if (!is_live || rank.data.calls_under_way.empty())
            ranks_by_call[is_live ? "outside" : "ended"].push_back(rank.rank);
        else
            for (const uint32_t function : rank.data.calls_under_way)
                ranks_by_call[mpi_functions()[function].name].push_back(rank.rank);
    }
    mpi_calls_.assign(ranks_by_call.begin(), ranks_by_call.end());
    std::stable_sort(mpi_calls_.begin(), mpi_calls_.end(),
                     [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
}

uint64_t Activity::rate(uint64_t count) const {
    return std::llround(static_cast<double>(count) / seconds_);
}

std::string Activity::line() const {
    const Cost total = cost_of(job_.totals);
    std::string text = fmt::format("elapsed={:.3f} interval={:.3f} running={} bytes_read={} bytes_written={} "
                                   "bytes_read/s={} bytes_written/s={} reads/s={} writes/s={} metadata_calls/s={}",
                                   seconds_since_start(job_), seconds_, running_, total.bytes[reading],
                                   total.bytes[writing], rate(moved_.bytes[reading]), rate(moved_.bytes[writing]),
                                   rate(moved_.calls[reading]), rate(moved_.calls[writing]), rate(metadata_calls_));
    for (const auto& [call, ranks] : mpi_calls_)
        text += fmt::format(" {}={}", call, ranges_text(ranks));
    return text + " busiest=" + (files_.empty() ? "" : for_terminal(files_.front().path));
}

Lines Activity::file_lines(size_t most) const {
    if (files_.empty())
        return {"", "  No file was used in this interval."};
    const size_t listed = std::min(most, files_.size());
    std::vector<Lines> rows{{"time/s", "read/s", "written/s", "reads/s", "writes/s", "opens/s", "file"}};
    for (const auto& [path, cost] : std::span(files_).first(listed))
        rows.push_back({job_.is_timed() ? human_time(rate(cost.time)) : "-", human_bytes(rate(cost.bytes[reading])),
                        human_bytes(rate(cost.bytes[writing])), human_count(rate(cost.calls[reading])),
                        human_count(rate(cost.calls[writing])), human_count(rate(cost.opens)), for_terminal(path)});
    return table_lines(rows, files_.size() - listed);
}

Lines Activity::screen(size_t height) const {
    Lines lines{"iogauge top: " + for_terminal(command_line(job_)),
                fmt::format("{:.1f} s elapsed, {} of {} processes running; q quits", seconds_since_start(job_),
                            human_count(running_), human_count(job_.processes.size()))};
    const auto append = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
    std::vector<Lines> rows{{"", "bytes/s", "calls/s", "bytes so far", ""}};
    for (const Direction direction : directions)
        rows.push_back({direction == reading ? "reads" : "writes", human_bytes(rate(moved_.bytes[direction])),
                        human_count(rate(moved_.calls[direction])), human_bytes(cost_of(job_.totals).bytes[direction]),
                        ""});
    rows.push_back({"metadata", "", human_count(rate(metadata_calls_)), "", ""});
    append(table_lines(rows, 0));

    if (!mpi_calls_.empty()) {
        const size_t listed = std::min(mpi_calls_.size(), std::max<size_t>(height / 4, 1));
        rows = {{"MPI call", "count", "ranks"}};
        for (const auto& [call, ranks] : std::span(mpi_calls_).first(listed))
            rows.push_back({call, human_count(ranks.size()), ranges_text(ranks)});
        append(table_lines(rows, mpi_calls_.size() - listed));
    }
    Lines notes;
    for (const std::string& note : lasting_notes(job_))
        notes.push_back("note: " + for_terminal(note));
    constexpr size_t around_files = 3;
    append(file_lines(std::max<size_t>(excess(height, lines.size() + notes.size() + around_files), 1)));
    append(notes);
    lines.resize(std::min(lines.size(), height));
    return lines;
}

Lines lasting_notes(const Job& job) {
    Job without_processes;
    without_processes.level = job.level;
    without_processes.source = job.source;
    without_processes.totals = job.totals;
    without_processes.notes = job.notes;
    without_processes.command_unmeasured = job.command_unmeasured;
    without_processes.uncounted_calls = job.uncounted_calls;
    without_processes.spilled_processes = job.spilled_processes;
    without_processes.unread_files = job.unread_files;
    return notes_on(without_processes);
}

} // namespace iogauge::report
