#include "command/jobs/sums.hpp"

#include "command/analysis/escape.hpp"
#include "command/jobs/database.hpp"
#include "core/base/clock.hpp"
#include "core/base/typed_text.hpp"

#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unordered_map>

namespace iogauge::jobs {
namespace {

constexpr const char* traffic_columns = "bytes_read, bytes_written, reads, writes, metadata_calls";

uint64_t count_of(double value) {
    return value > 0 ? static_cast<uint64_t>(std::round(std::min(value, 0x1p63))) : 0;
}

// The columns from `first` on are those of `traffic_columns`.
Traffic traffic_in(SQLite::Statement& row, int first, double share = 1) {
    const auto next = [&] {
        const uint64_t whole = std::max<int64_t>(row.getColumn(first++).getInt64(), 0);
        return share == 1 ? whole : count_of(static_cast<double>(whole) * share);
    };
    return {{next(), next()}, {next(), next()}, next()};
}

// Returns seconds since 1970.
double moment_of(Database& database, const char* option, const std::string& text) {
    char* rest = nullptr;
    const double number = std::strtod(text.c_str() + (text.starts_with('@') ? 1 : 0), &rest);
    constexpr double earliest = 1e8; // A smaller number is rather a year, or a date without its dashes.
    if (*rest == '\0' && std::isfinite(number) && (number >= earliest || text.starts_with('@')))
        return number;
    const uint64_t unit = size_of_unit(Dimension::nanoseconds, rest).value_or(0);
    if (rest != text.c_str() && unit != 0 && number >= 0)
        return (static_cast<double>(clock_ns(CLOCK_REALTIME)) - number * static_cast<double>(unit)) / ns_per_second;
    // SQLite takes a time without a zone for local, because of the modifier. It wants a colon in the zone, and would
    // move the 30th of February into March.
    SQLite::Statement& parse = database.statement(
        "SELECT strftime('%s', CASE WHEN ?1 GLOB '*:*[+-][0-9][0-9][0-9][0-9]' THEN substr(?1, 1, length(?1) - 2) "
        "|| ':' || substr(?1, -2) ELSE ?1 END, 'utc') "
        "WHERE date(substr(?1, 1, 10), '+0 days') = substr(?1, 1, 10)");
    parse.bind(1, text);
    if (!parse.executeStep() || parse.getColumn(0).isNull())
        throw std::runtime_error(fmt::format("{} '{}': give a time as in 2026-12-31, '2026-12-31 14:05' or "
                                             "2026-12-31T14:05:00+01:00, an age as in 2h or 7d, or seconds since 1970",
                                             option, text));
    return parse.getColumn(0).getDouble();
}

class SumsReader {
public:
    SumsReader(Database& database, const Selection& selection)
        : database_(database), selection_(selection), mount_(as_utf8(selection.mount)),
          since_(selection.since.empty() ? -HUGE_VAL : moment_of(database, "--since", selection.since)),
          until_(selection.until.empty() ? HUGE_VAL : moment_of(database, "--until", selection.until)) {
        if (since_ >= until_)
            throw std::runtime_error("--since must be earlier than --until");
        while (mount_.size() > 1 && mount_.ends_with('/'))
            mount_.pop_back();
    }

    Sums run() {
        read_jobs();
        read_file_systems();
        for (size_t index = 0; index < sums_.jobs.size(); ++index)
            if (!lies_within(sums_.jobs[index]))
                read_activity(index);
        if (!mount_.empty())
            keep_users_of_mount();
        read_findings();
        if (sums_.jobs.empty()) {
            check_name("--filesystem", mount_, "mount", "file_systems");
            check_name("--user", as_utf8(selection_.user), "user", "jobs");
            check_name("--program", as_utf8(selection_.program), "program", "jobs");
            check_name("--finding", selection_.finding, "kind", "findings");
        }
        for (const JobUse& job : sums_.jobs) {
            for (Use* sum : {&sums_.users[job.user], &sums_.programs[job.program], &sums_.total})
                *sum += job.use;
            sums_.jobs_with_gaps += job.use.has_gap ? 1 : 0;
        }
        return std::move(sums_);
    }

private:
    [[nodiscard]] bool lies_within(const JobUse& job) const { return job.start >= since_ && job.end <= until_; }

    // The share of an interval that lies between the two times.
    [[nodiscard]] double share_of(double start, double end) const {
        if (end <= start)
            return start >= since_ && start < until_ ? 1 : 0;
        return std::max(std::min(end, until_) - std::max(start, since_), 0.0) / (end - start);
    }

    void read_jobs() {
        SQLite::Statement& row = database_.statement(
            "SELECT job, id, user, program, status, start_time, end_time, ranks, gap NOT NULL, has_all_metadata "
            "FROM jobs WHERE end_time >= ?1 AND start_time < ?2 AND ?3 IN ('', user) AND ?4 IN ('', program) "
            "AND (?5 = '' OR job IN (SELECT job FROM findings WHERE kind = ?5))");
        row.bind(1, since_);
        row.bind(2, until_);
        for (int place = 2; const std::string& name : {selection_.user, selection_.program, selection_.finding})
            row.bind(++place, as_utf8(name));
        while (row.executeStep()) {
            const auto text = [&](int column) { return row.getColumn(column).getString(); };
            indices_[row.getColumn(0).getInt64()] = sums_.jobs.size();
            numbers_.push_back(row.getColumn(0).getInt64());
            sums_.jobs.push_back({text(1), text(2), text(3), text(4), row.getColumn(5).getDouble(),
                                  row.getColumn(6).getDouble(), count_of(row.getColumn(7).getDouble()),
                                  Use{.jobs = 1,
                                      .traffic = {},
                                      .has_gap = row.getColumn(8).getInt() != 0,
                                      .lacks_metadata = row.getColumn(9).getInt() == 0}});
        }
        uses_mount_.resize(sums_.jobs.size());
    }

    // Visits the rows of the selected jobs. The first column is the job's number.
    void for_each_row(const std::string& select, const std::function<void(size_t, SQLite::Statement&)>& visit) {
        if (numbers_.empty())
            return;
        // Jobs are numbered roughly by their dates, so a short period of a large database is quick.
        SQLite::Statement& row = database_.statement(select + " WHERE job BETWEEN ? AND ?");
        row.bind(1, std::ranges::min(numbers_));
        row.bind(2, std::ranges::max(numbers_));
        while (row.executeStep())
            if (const auto found = indices_.find(row.getColumn(0).getInt64()); found != indices_.end())
                visit(found->second, row);
    }

    void add(size_t index, const std::string& mount, Use use) {
        if (!mount_.empty() && mount != mount_)
            return;
        Use& own = sums_.jobs[index].use;
        own += use;
        uses_mount_[index] = true;
        use.jobs = 1;
        use.has_gap = own.has_gap;
        use.lacks_metadata = own.lacks_metadata;
        sums_.mounts[mount] += use;
    }

    void read_file_systems() {
        for_each_row(fmt::format("SELECT job, mount, seconds, {} FROM file_systems", traffic_columns),
                     [&](size_t index, SQLite::Statement& row) {
                         if (lies_within(sums_.jobs[index]))
                             add(index, row.getColumn(1).getString(),
                                 {.traffic = traffic_in(row, 3),
                                  .time = count_of(row.getColumn(2).getDouble() * ns_per_second),
                                  .lacks_time = row.getColumn(2).isNull()});
                     });
    }

    // The time in calls is not kept by interval.
    void read_activity(size_t index) {
        SQLite::Statement& row = database_.statement(fmt::format(
            "SELECT mount, start_time, end_time, {} FROM activity WHERE job = ? AND end_time >= ? AND start_time < ?",
            traffic_columns));
        row.bind(1, numbers_[index]);
        row.bind(2, since_);
        row.bind(3, until_);
        const bool is_spread_by_file = sums_.jobs[index].use.lacks_metadata;
        UseByName mounts;
        while (row.executeStep())
            if (const double share = share_of(row.getColumn(1).getDouble(), row.getColumn(2).getDouble()); share > 0)
                mounts[row.getColumn(0).getString()] += {.traffic = traffic_in(row, 3, share),
                                                         .lacks_time = true,
                                                         .is_estimate = share < 1 || is_spread_by_file};
        for (const auto& [mount, use] : mounts)
            add(index, mount, use);
    }

    void keep_users_of_mount() {
        std::vector<JobUse> kept;
        indices_.clear();
        for (size_t index = 0; index < sums_.jobs.size(); ++index) {
            if (uses_mount_[index]) {
                indices_[numbers_[index]] = kept.size();
                kept.push_back(std::move(sums_.jobs[index]));
            }
        }
        sums_.jobs = std::move(kept);
    }

    // An empty answer may come from a slip of the hand.
    void check_name(const char* option, const std::string& name, const char* column, const char* table) {
        constexpr size_t most_listed = 20;
        std::vector<std::string> known;
        SQLite::Statement& row = database_.statement(fmt::format("SELECT DISTINCT {} FROM {}", column, table));
        while (!name.empty() && row.executeStep())
            known.push_back(row.getColumn(0).getString());
        if (known.empty() || std::ranges::count(known, name) != 0)
            return;
        sums_.remarks.push_back(
            fmt::format("{} '{}' is in no job; the database has {}{}", option, name,
                        fmt::join(std::span(known).first(std::min(known.size(), most_listed)), ", "),
                        known.size() > most_listed ? " and more" : ""));
    }

    void read_findings() {
        std::map<std::string, size_t> last_jobs; // A job can have several findings of one kind.
        for_each_row("SELECT job, kind, core_hours FROM findings", [&](size_t index, SQLite::Statement& row) {
            const std::string kind = row.getColumn(1).getString();
            if (!selection_.finding.empty() && kind != selection_.finding)
                return;
            JobUse& job = sums_.jobs[index];
            const double hours = row.getColumn(2).getDouble() * share_of(job.start, job.end);
            job.use.core_hours += hours;
            const bool is_new = std::exchange(last_jobs[kind], index + 1) != index + 1;
            sums_.findings[kind] += {.jobs = is_new ? 1U : 0U, .traffic = {}, .core_hours = hours};
        });
    }

    Database& database_;
    const Selection& selection_;
    std::string mount_;
    double since_;
    double until_;
    Sums sums_;
    std::unordered_map<int64_t, size_t> indices_; // into the jobs, by their numbers
    std::vector<int64_t> numbers_;
    std::vector<bool> uses_mount_;
};

} // namespace

// A damaged recording can state any count, so these sums stop at the largest.
Use& Use::operator+=(const Use& other) {
    jobs += other.jobs;
    Traffic more = other.traffic;
    std::ranges::transform(words_of(traffic), words_of(more), words_of(traffic).begin(), sum_of);
    time = sum_of(time, other.time);
    core_hours += other.core_hours;
    has_gap |= other.has_gap;
    lacks_metadata |= other.lacks_metadata;
    lacks_time |= other.lacks_time;
    is_estimate |= other.is_estimate;
    return *this;
}

Sums add_up(const std::filesystem::path& file, const Selection& selection) {
    Sums sums;
    with_database(file, Database::read, [&](Database& database) { sums = SumsReader(database, selection).run(); });
    return sums;
}

} // namespace iogauge::jobs
