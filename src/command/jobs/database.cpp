#include "command/jobs/database.hpp"

#include "command/load/descriptor.hpp"

#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace iogauge::jobs {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int application_id = 0x494f474a; // "IOGJ"
constexpr int schema_version = 1;

constexpr const char* traffic_columns = R"(
    bytes_read INTEGER NOT NULL, bytes_written INTEGER NOT NULL, reads INTEGER NOT NULL, writes INTEGER NOT NULL,
    metadata_calls INTEGER NOT NULL)";
constexpr const char* schema = R"(
CREATE TABLE jobs (
    job INTEGER PRIMARY KEY, identity INTEGER NOT NULL UNIQUE, source INTEGER NOT NULL, id TEXT, user TEXT NOT NULL,
    program TEXT NOT NULL, origin TEXT NOT NULL, start_time REAL NOT NULL, end_time REAL NOT NULL,
    processes INTEGER NOT NULL, ranks INTEGER NOT NULL, status TEXT, gap TEXT, has_all_metadata INTEGER NOT NULL,
    command TEXT, path TEXT);
CREATE TABLE file_systems (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, mount TEXT NOT NULL, type TEXT, seconds REAL,{0});
CREATE TABLE activity (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, mount TEXT NOT NULL, start_time REAL NOT NULL,
    end_time REAL NOT NULL,{0});
CREATE TABLE findings (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, kind TEXT NOT NULL, seconds REAL NOT NULL,
    core_hours REAL NOT NULL, path TEXT);
CREATE TABLE inputs (fingerprint INTEGER PRIMARY KEY, details INTEGER NOT NULL);
CREATE INDEX jobs_by_source ON jobs (source);
CREATE INDEX jobs_by_end ON jobs (end_time);
CREATE INDEX file_systems_by_job ON file_systems (job);
CREATE INDEX activity_by_job ON activity (job);
CREATE INDEX findings_by_job ON findings (job);
PRAGMA application_id = {1};
PRAGMA user_version = {2};
)";
constexpr std::array parts_of_job{"file_systems", "activity", "findings"};

bool is_detail(std::string_view column) {
    return column == "command" || column == "path";
}

// SQLite would make a file that everyone can read. An absolute name cannot be taken for one of its special names.
std::string prepared(const fs::path& file, Database::Access access) {
    const Descriptor fd(
        open(file.c_str(), O_CLOEXEC | (access == Database::write ? O_RDWR | O_CREAT : O_RDONLY), 0600));
    if (fd < 0)
        throw std::runtime_error(fmt::format("cannot open '{}': {}", file.string(), std::strerror(errno)));
    return fs::absolute(file);
}

void bind_value(SQLite::Statement& statement, int place, const Json& value) {
    if (value.is_string())
        statement.bind(place, value.get_ref<const std::string&>());
    else if (value.is_number_float())
        statement.bind(place, value.get<double>());
    else if (value.is_null())
        statement.bind(place);
    else
        statement.bind(place, value.get<int64_t>());
}

double calls_in(const Summary& summary) {
    double calls = 0;
    for (const Json& row : summary.value("file_systems", Json::array()))
        for (const char* column : {"reads", "writes", "metadata_calls"})
            calls += row.value(column, 0.0);
    return calls;
}

Json row_of(SQLite::Statement& statement) {
    Json row;
    for (int index = 0; index < statement.getColumnCount(); ++index) {
        const SQLite::Column value = statement.getColumn(index);
        if (!value.isNull())
            row[value.getName()] = value.isInteger() ? Json(value.getInt64())
                                   : value.isFloat() ? Json(value.getDouble())
                                                     : Json(value.getString());
    }
    return row;
}

} // namespace

// A reader too opens the file for writing if it may, so that it can take back what a killed writer has left half done.
Database::Database(const fs::path& file, Access access) : connection_(prepared(file, access), SQLite::OPEN_READWRITE) {
    constexpr int patience_ms = 600'000;
    connection_.setBusyTimeout(patience_ms);
    connection_.exec("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF");
    if (access == write) {
        in_transaction([&] { check_version(file, access); });
    } else {
        connection_.exec("PRAGMA query_only = ON; BEGIN");
        check_version(file, access);
    }
}

void Database::check_version(const fs::path& file, Access access) {
    if (access == write && connection_.execAndGet("SELECT count(*) FROM sqlite_master").getInt() == 0)
        connection_.exec(fmt::format(schema, traffic_columns, application_id, schema_version));
    if (connection_.execAndGet("PRAGMA application_id").getInt() != application_id)
        throw std::runtime_error(fmt::format("'{}' is no database that `iogauge jobs add` has made", file.string()));
    if (const int version = connection_.execAndGet("PRAGMA user_version").getInt(); version != schema_version)
        throw std::runtime_error(
            fmt::format("'{}' has version {} of the schema, and this iogauge knows {}; use a newer one", file.string(),
                        version, schema_version));
}

SQLite::Statement& Database::statement(const std::string& sql) {
    SQLite::Statement& kept = statements_.try_emplace(sql, connection_, sql).first->second;
    kept.tryReset();
    return kept;
}

void Database::in_transaction(const std::function<void()>& change) {
    connection_.exec("BEGIN IMMEDIATE");
    try {
        change();
    } catch (const std::exception&) {
        connection_.tryExec("ROLLBACK");
        throw;
    }
    for (auto& [sql, kept] : statements_) // One that has more rows to give would keep its lock.
        kept.tryReset();
    connection_.exec("COMMIT");
}

const Database::Insertion& Database::insertion_into(const std::string& table) {
    Insertion& insertion = insertions_[table];
    if (insertion.sql.empty()) {
        for (SQLite::Statement columns(connection_, "PRAGMA table_info(" + table + ")"); columns.executeStep();)
            insertion.columns.push_back(columns.getColumn("name").getString());
        insertion.sql = fmt::format("INSERT INTO {} VALUES ({})", table,
                                    fmt::join(std::vector(insertion.columns.size(), '?'), ","));
    }
    return insertion;
}

// A `job` of 0 gets a new number.
void Database::insert(const std::string& table, const Summary& row, int64_t job, bool details) {
    const Insertion& insertion = insertion_into(table);
    SQLite::Statement& insert = statement(insertion.sql);
    for (int place = 0; const std::string& column : insertion.columns) {
        if (column == "job")
            bind_value(insert, ++place, job == 0 ? Json() : Json(job));
        else
            bind_value(insert, ++place, details || !is_detail(column) ? row.value(column, Json()) : Json());
    }
    insert.exec();
}

Database::Effect Database::put(const Summary& summary, bool details) {
    const Json& job = summary.at("jobs").at(0);
    // A node that is collected late can give a recording an earlier start, and so another identity.
    SQLite::Statement& earlier = statement(
        "SELECT job, (processes, (SELECT total(reads) + total(writes) + total(metadata_calls) FROM file_systems f "
        "WHERE f.job = jobs.job), gap IS NULL) > (?7, ?9, ?8 IS NULL), command NOT NULL FROM jobs WHERE identity = ?1 "
        "OR (source = ?2 AND id = ?3 AND user = ?4 AND +end_time >= ?5 AND start_time <= ?6)");
    int place = 0;
    for (const char* column : {"identity", "source", "id", "user", "start_time", "end_time", "processes", "gap"})
        bind_value(earlier, ++place, job.value(column, Json()));
    earlier.bind(++place, calls_in(summary));
    std::vector<int64_t> replaced;
    while (earlier.executeStep()) {
        if (earlier.getColumn(1).getInt() != 0) // The new one is only a part, or an earlier state.
            return Effect::known;
        replaced.push_back(earlier.getColumn(0).getInt64());
        details |= earlier.getColumn(2).getInt() != 0;
    }
    for (const int64_t number : replaced) {
        SQLite::Statement& remove = statement("DELETE FROM jobs WHERE job = ?");
        remove.bind(1, number);
        remove.exec();
    }
    insert("jobs", job, 0, details);
    const int64_t number = connection_.getLastInsertRowid();
    for (const char* table : parts_of_job)
        if (const auto rows = summary.find(table); rows != summary.end())
            for (const Json& row : *rows)
                insert(table, row, number, details);
    return replaced.empty() ? Effect::added : Effect::replaced;
}

void Database::for_each_summary(const std::function<void(const Summary&)>& visit) {
    for (SQLite::Statement& jobs = statement("SELECT * FROM jobs"); jobs.executeStep();) {
        Summary summary;
        summary["jobs"].push_back(row_of(jobs));
        for (const char* table : parts_of_job) {
            SQLite::Statement& rows = statement(fmt::format("SELECT * FROM {} WHERE job = ?", table));
            for (rows.bind(1, jobs.getColumn("job").getInt64()); rows.executeStep();)
                summary[table].push_back(row_of(rows));
        }
        visit(summary);
    }
}

bool Database::has_input(int64_t fingerprint, bool details) {
    SQLite::Statement& known = statement("SELECT 1 FROM inputs WHERE fingerprint = ? AND details >= ?");
    known.bind(1, fingerprint);
    known.bind(2, details ? 1 : 0);
    const bool is_known = known.executeStep();
    known.reset();
    return is_known;
}

void Database::add_input(int64_t fingerprint, bool details) {
    if (has_input(fingerprint, details))
        return;
    SQLite::Statement& insert = statement("REPLACE INTO inputs VALUES (?, ?)");
    insert.bind(1, fingerprint);
    insert.bind(2, details ? 1 : 0);
    insert.exec();
}

void with_database(const fs::path& file, Database::Access access, const std::function<void(Database&)>& use) {
    try {
        Database database(file, access);
        use(database);
    } catch (const SQLite::Exception& error) {
        throw std::runtime_error(fmt::format("cannot use '{}': {}", file.string(), error.what()));
    } catch (const Json::exception&) {
        throw std::runtime_error(fmt::format("cannot use '{}': one of its rows is damaged", file.string()));
    }
}

} // namespace iogauge::jobs
