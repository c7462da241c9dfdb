// The SQLite file of many jobs. docs/reference/jobs-schema.md describes its tables.
#pragma once

#include "command/jobs/summary.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <functional>
#include <map>

namespace iogauge::jobs {

class Database {
public:
    enum Access : uint8_t { read, write };

    // For writing, it makes the file if there is none. Throws if the file is another kind of database.
    Database(const std::filesystem::path& file, Access access);

    // The statement is kept for the next time, and is ready for its values.
    SQLite::Statement& statement(const std::string& sql);
    // Does all of `change` or none. Other writers wait meanwhile, and readers see none of it until it is done.
    void in_transaction(const std::function<void()>& change);

    enum class Effect : uint8_t { added, replaced, known };
    // Command lines and file names are kept only with `details`.
    Effect put(const Summary& summary, bool details);
    void for_each_summary(const std::function<void(const Summary&)>& visit);

    bool has_input(int64_t fingerprint, bool details);
    void add_input(int64_t fingerprint, bool details);

private:
    struct Insertion {
        std::vector<std::string> columns;
        std::string sql;
    };

    void check_version(const std::filesystem::path& file, Access access);
    const Insertion& insertion_into(const std::string& table);
    void insert(const std::string& table, const Summary& row, int64_t job, bool details);

    SQLite::Database connection_;
    std::map<std::string, SQLite::Statement> statements_;
    std::map<std::string, Insertion> insertions_;
};

// Gives SQLite's errors the name of the file.
void with_database(const std::filesystem::path& file, Database::Access access,
                   const std::function<void(Database&)>& use);

} // namespace iogauge::jobs
