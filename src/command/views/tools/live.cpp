#include "command/views/tools/live.hpp"

#include "command/analysis/escape.hpp"
#include "command/load/running.hpp"
#include "command/output/text.hpp"
#include "command/views/notes.hpp"
#include "command/views/summary.hpp"
#include "core/base/text.hpp"
#include "core/recording/store.hpp"

#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unordered_map>

namespace iogauge::report {
namespace {

using analysis::excess;
using analysis::Fate;
using analysis::Job;
using Lines = std::vector<std::string>;

std::vector<int> live_ranks(const Job& job) {
    const std::string here = analysis::own_host();
    std::vector<int> ranks; // A rank appears once for each of its running processes.
    for (const analysis::ProcessRow& process : job.processes)
        if (process.fate == Fate::running || (process.fate == Fate::unknown && !job.elapsed && process.host != here))
            ranks.push_back(process.rank);
    return ranks;
}

// The columns of the files that are shown, and of the totals.
enum FileColumn : uint8_t { file_time, file_bytes_read, file_bytes_written, file_reads, file_writes, file_opens };
enum TotalColumn : uint8_t { bytes_read, bytes_written, reads, writes, metadata_calls, time_on_pipes };

Table files_of(const Job& job) {
    return pick(files_view.table(job, {}), {{"seconds", "time/s"},
                                            {"bytes_read", "read/s"},
                                            {"bytes_written", "written/s"},
                                            {"reads", "reads/s"},
                                            {"writes", "writes/s"},
                                            {"opens", "opens/s"},
                                            {"path", "file"}});
}

Amounts amounts_of(const Row& row) {
    Amounts amounts{};
    for (size_t column = 0; column < std::min(row.size(), amounts.size()); ++column)
        amounts[column] = row[column].amount();
    return amounts;
}

Amounts totals_of(const Job& job) {
    return amounts_of(
        pick(totals_table(job), {{"bytes_read"}, {"bytes_written"}, {"reads"}, {"writes"}, {"metadata_calls"}})
            .only_row());
}

// In the order of the totals.
Amounts pipe_totals_of(const Job& job) {
    analysis::Cost sum;
    for (const analysis::FileSystem& system : job.file_systems)
        if (system.is_waited_on)
            sum += system.cost;
    return {sum.bytes[reading], sum.bytes[writing], sum.calls[reading], sum.calls[writing], 0, sum.time};
}

Amounts growth(const Amounts& before, Amounts after) {
    std::ranges::transform(after, before, after.begin(), excess);
    return after;
}

auto weight(const Amounts& file) {
    return std::tuple(file[file_time], file[file_bytes_read] + file[file_bytes_written],
                      file[file_reads] + file[file_writes] + file[file_opens]);
}

// Returns a text such as 0,2-5.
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

Lines table_lines(const TextTable& table, size_t left_out) {
    Lines lines = table.lines();
    lines.insert(lines.begin(), "");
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
    : job_(after), seconds_(seconds), totals_(totals_of(after)), moved_(growth(totals_of(before), totals_)),
      pipe_totals_(pipe_totals_of(after)), moved_on_pipes_(growth(pipe_totals_of(before), pipe_totals_)) {
    std::unordered_map<std::string, Amounts> earlier;
    files_of(before).for_each_row([&](const Row& row) { earlier.emplace(row.back().text(), amounts_of(row)); });
    auto file = after.files.begin();
    files_of(after).for_each_row([&](const Row& row) {
        if (is_waited_on(after, *file++))
            return;
        const Amounts moved = growth(earlier[row.back().text()], amounts_of(row));
        // A file whose time grew but whose counts did not is not active, since a process may only have measured its
        // clock's rate again.
        if (std::get<1>(weight(moved)) + std::get<2>(weight(moved)) != 0)
            files_.push_back({row.back().text(), moved});
    });
    std::stable_sort(files_.begin(), files_.end(),
                     [](const BusyFile& a, const BusyFile& b) { return weight(a.moved) > weight(b.moved); });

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
    std::string text = fmt::format("elapsed={:.3f} interval={:.3f} running={} bytes_read={} bytes_written={} "
                                   "bytes_read/s={} bytes_written/s={} reads/s={} writes/s={} metadata_calls/s={}",
                                   seconds_since_start(job_), seconds_, running_, totals_[bytes_read],
                                   totals_[bytes_written], rate(moved_[bytes_read]), rate(moved_[bytes_written]),
                                   rate(moved_[reads]), rate(moved_[writes]), rate(moved_[metadata_calls]));
    text += fmt::format(" pipe_bytes_read/s={} pipe_bytes_written/s={}", rate(moved_on_pipes_[bytes_read]),
                        rate(moved_on_pipes_[bytes_written]));
    if (job_.is_timed())
        text += fmt::format(" pipe_seconds/s={:.3f}",
                            static_cast<double>(rate(moved_on_pipes_[time_on_pipes])) / ns_per_second);
    for (const auto& [call, ranks] : mpi_calls_)
        text += fmt::format(" {}={}", call, ranges_text(ranks));
    return text + " busiest=" + (files_.empty() ? "" : for_terminal(files_.front().path));
}

Lines Activity::file_lines(size_t most) const {
    if (files_.empty())
        return {"", "  No file was used in this interval."};
    const size_t listed = std::min(most, files_.size());
    const Table files = files_of(job_);
    TextTable text(files.columns);
    for (const auto& [path, moved] : std::span(files_).first(listed)) {
        Row row;
        for (const uint64_t amount : moved)
            row.emplace_back(rate(amount));
        row.emplace_back(path);
        text.add(files.without_unmeasured(row));
    }
    return table_lines(text, files_.size() - listed);
}

Lines Activity::screen(size_t height) const {
    Lines lines{"iogauge top: " + for_terminal(command_line(job_)),
                fmt::format("{:.1f} s elapsed, {} of {} processes running; q quits", seconds_since_start(job_),
                            human_count(running_), human_count(job_.processes.size()))};
    const auto append = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
    TextTable totals({{""}, {"bytes/s", Type::bytes}, {"calls/s", Type::count}, {"bytes so far", Type::bytes}});
    const Cell blank = applicable_if(false, {});
    const Amounts moved = growth(moved_on_pipes_, moved_);
    const Amounts so_far = growth(pipe_totals_, totals_);
    totals.add({"reads", rate(moved[bytes_read]), rate(moved[reads]), so_far[bytes_read]});
    totals.add({"writes", rate(moved[bytes_written]), rate(moved[writes]), so_far[bytes_written]});
    totals.add({"metadata", blank, rate(moved[metadata_calls]), blank});
    const auto both = [](const Amounts& amounts, size_t first) { return amounts[first] + amounts[first + 1]; };
    if (both(pipe_totals_, reads) != 0)
        totals.add({"pipes, sockets", rate(both(moved_on_pipes_, bytes_read)), rate(both(moved_on_pipes_, reads)),
                    both(pipe_totals_, bytes_read)});
    append(table_lines(totals, 0));
    if (both(moved_on_pipes_, reads) != 0 && job_.is_timed())
        lines.back() += fmt::format("  waited {} a second", human_time(rate(moved_on_pipes_[time_on_pipes])));

    if (!mpi_calls_.empty()) {
        const size_t listed = std::min(mpi_calls_.size(), std::max<size_t>(height / 4, 1));
        TextTable calls({{"MPI call"}, {"count", Type::count}, {"ranks"}});
        for (const auto& [call, ranks] : std::span(mpi_calls_).first(listed))
            calls.add({call, ranks.size(), ranges_text(ranks)});
        append(table_lines(calls, mpi_calls_.size() - listed));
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
