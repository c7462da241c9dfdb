// The tables and notes of a report on many jobs.
#include "command/jobs/sums.hpp"
#include "command/output/text.hpp"
#include "core/base/clock.hpp"

#include <cmath>
#include <fmt/chrono.h>
#include <memory>

namespace iogauge::jobs {
namespace {

using namespace report;
using Named = UseByName::value_type;

constexpr const char* gap = "part of some job was not seen";

uint64_t bytes_in(const Use& use) {
    return sum_of(use.traffic.bytes[reading], use.traffic.bytes[writing]);
}

Cell amount(const Use& use, uint64_t count, bool is_low = false) {
    return at_least(use.is_estimate ? estimated(count) : count, use.has_gap || is_low ? gap : nullptr);
}

std::string local_time(double moment) {
    constexpr double latest = 1e11;
    const auto seconds = static_cast<time_t>(std::clamp(moment, 0.0, latest));
    std::tm parts{};
    return fmt::format("{:%FT%T%z}", *localtime_r(&seconds, &parts));
}

template <class Item, class Get>
void add_core_hours(TableOf<Item>& table, Get use_of) {
    Column& column = table.add("core_hours", Type::real,
                               "At stake in findings, or spent where a finding knows no saving", [=](const Item& item) {
                                   constexpr double precision = 1e6;
                                   return std::round(std::invoke(use_of, item).core_hours * precision) / precision;
                               });
    column.heading = "core-hours in findings";
}

// `use_of` is a function of an item.
template <class Item, class Get>
void add_use(TableOf<Item>& table, Get use_of) {
    const auto add = [&](const char* name, const char* heading, Type type, Cell (*get)(const Use&)) {
        table.add(name, type, "", [=](const Item& item) { return get(std::invoke(use_of, item)); }).heading = heading;
    };
    add("bytes_read", "read", Type::bytes, [](const Use& use) { return amount(use, use.traffic.bytes[reading]); });
    add("bytes_written", "written", Type::bytes,
        [](const Use& use) { return amount(use, use.traffic.bytes[writing]); });
    add("reads", "reads", Type::count, [](const Use& use) { return amount(use, use.traffic.calls[reading]); });
    add("writes", "writes", Type::count, [](const Use& use) { return amount(use, use.traffic.calls[writing]); });
    add("metadata_calls", "metadata", Type::count,
        [](const Use& use) { return amount(use, use.traffic.metadata_calls, use.lacks_metadata); });
    add("seconds", "summed time", Type::seconds, [](const Use& use) {
        return known_if(use.time != 0 || !use.lacks_time,
                        at_least(Seconds{use.time}, use.has_gap || use.lacks_time ? gap : nullptr));
    });
    // CSV and JSON have no signs for these.
    add("bytes_are", "bytes are", Type::text, [](const Use& use) -> Cell {
        return std::string(use.has_gap ? "lower_bounds" : use.is_estimate ? "estimates" : "exact");
    });
}

Table jobs_table(const std::shared_ptr<const Sums>& sums) {
    TableOf<JobUse> table("jobs", "A row for each job, the one with the most bytes first");
    const auto text = [](std::string JobUse::*member) {
        return [member](const JobUse& job) { return applicable_if(!(job.*member).empty(), job.*member); };
    };
    table.add("id", Type::text, "", text(&JobUse::id));
    table.add("user", Type::text, "", &JobUse::user);
    table.add("program", Type::text, "", &JobUse::program);
    table.add("start", Type::text, "", [](const JobUse& job) { return local_time(job.start); });
    Column& elapsed = table.add("elapsed_seconds", Type::seconds, "", [](const JobUse& job) {
        constexpr double longest = 1e10;
        return Seconds{static_cast<uint64_t>(std::round(std::clamp(job.end - job.start, 0.0, longest) * 1e6)) * 1000};
    });
    elapsed.heading = "elapsed";
    elapsed.adds_up = false;
    table.add("ranks", Type::count, "", &JobUse::ranks).adds_up = false;
    add_use(table, &JobUse::use);
    add_core_hours(table, &JobUse::use);
    table.add("status", Type::text, "", text(&JobUse::status));
    return table.from_each([sums]() -> auto& { return sums->jobs; });
}

Table groups_table(const char* name, const char* column, const char* description, const UseByName& groups) {
    TableOf<const Named*> table(name, description);
    const auto use_of = [](const Named* group) -> const Use& { return group->second; };
    const std::string_view kind = column;
    table.add(column, Type::text, "", [](const Named* group) { return group->first; });
    // A job that uses two file systems, or has two findings, is in both rows.
    table.add("jobs", Type::count, "", [](const Named* group) { return group->second.jobs; }).adds_up =
        kind == "user" || kind == "program";
    if (kind != "kind")
        add_use(table, use_of);
    if (kind != "mount")
        add_core_hours(table, use_of);
    return table.from_each([groups] {
        std::vector<const Named*> rows;
        for (const Named& group : groups)
            rows.push_back(&group);
        std::ranges::stable_sort(rows, std::greater(), [](const Named* group) {
            return std::pair(bytes_in(group->second), group->second.core_hours);
        });
        return rows;
    });
}

std::string headline_of(const Sums& sums) {
    if (sums.jobs.empty())
        return "No job was found.";
    const Use& all = sums.total;
    return fmt::format("{} of {} read {} and wrote {}.", counted(all.jobs, "job"), counted(sums.users.size(), "user"),
                       human_text({"", Type::bytes}, amount(all, all.traffic.bytes[reading])),
                       human_text({"", Type::bytes}, amount(all, all.traffic.bytes[writing])));
}

std::vector<std::string> notes_on(const Sums& sums, const Selection& selection) {
    std::vector<std::string> notes = sums.remarks;
    if (!selection.mount.empty() && !sums.findings.empty())
        notes.emplace_back("findings and their core-hours are those of the whole jobs, on any file system");
    if (sums.jobs_with_gaps != 0)
        notes.push_back(
            fmt::format("in {}, part of the I/O may not have been seen, so sums with them are lower bounds; "
                        "the database's column `gap` says why",
                        counted(sums.jobs_with_gaps, "job")));
    if (sums.total.lacks_metadata)
        notes.emplace_back("Darshan's logs and old recordings hold only some kinds of metadata calls");
    if (sums.total.is_estimate)
        notes.emplace_back("some jobs lie only partly between the two times, and their shares are estimates");
    if (sums.total.lacks_time)
        notes.emplace_back("summed times leave out jobs that were not timed, or lie only partly between the two times");
    return notes;
}

} // namespace

Overview survey(const std::filesystem::path& database, const Selection& selection) {
    const auto sums = std::make_shared<Sums>(add_up(database, selection));
    std::ranges::stable_sort(sums->jobs, std::greater(), [](const JobUse& job) { return bytes_in(job.use); });
    return {headline_of(*sums),
            notes_on(*sums, selection),
            {jobs_table(sums), groups_table("users", "user", "A row for each user", sums->users),
             groups_table("programs", "program", "Each job counts for one of its programs", sums->programs),
             groups_table("filesystems", "mount", "A row for each mount point", sums->mounts),
             groups_table("findings", "kind", "A row for each kind of finding, the costliest first", sums->findings)}};
}

} // namespace iogauge::jobs
