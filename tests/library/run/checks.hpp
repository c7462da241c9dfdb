// What the tests of `iogauge run` share.
#pragma once

#include "support/recorded.hpp"

#include <catch2/catch.hpp>

namespace iogauge::test {

using Catch::Contains;

// The command for a program of workloads/.
Words workload(const std::string& program, const std::string& scenario = "");
Words shell(const std::string& script);

// `count` lines of 10 bytes.
std::string lines(int count);

// Measures a command that must succeed.
Measured measure_success(const TempDir& dir, const Words& command, const Words& options = {},
                         const std::map<std::string, std::string>& variables = {});

using Counts = std::map<std::string, int64_t>;
void check_counts(const CsvRow& row, const Counts& expected);

// The files view, with the files below `dir` named relative to it.
class Files {
public:
    Files(const Recorded& recorded, const TempDir& dir);

    [[nodiscard]] const CsvRow& operator[](const std::string& name) const;
    void check(const std::string& name, const Counts& expected) const;
    [[nodiscard]] int64_t sum(const std::string& column) const;
    [[nodiscard]] size_t size() const { return rows_.size(); }

private:
    std::map<std::string, CsvRow> rows_;
};

// The kernel's own account agrees with the recording, but for what the loader reads.
void check_nothing_unseen(const Recorded& recorded);

// Of the files in `directory`.
uintmax_t bytes_on_disk(const fs::path& directory);

} // namespace iogauge::test
