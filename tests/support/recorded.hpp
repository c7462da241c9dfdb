// Using the iogauge command from tests, as a user would.
#pragma once

#include "support/process.hpp"

#include <cstdint>

namespace iogauge::test {

// The built command, followed by `arguments`.
Words iogauge(const Words& arguments);

struct CsvRow : std::map<std::string, std::string> {
    // Throws if the cell is missing or no integer.
    [[nodiscard]] int64_t number(const std::string& column) const;
};
std::vector<CsvRow> parse_csv(const std::string& text);

// `iogauge report` on a recording. Each throws, with the command's message, if that fails.
class Recorded {
public:
    explicit Recorded(fs::path directory) : directory_(std::move(directory)) {}

    [[nodiscard]] std::string text(const Words& options = {}) const;
    [[nodiscard]] std::vector<CsvRow> rows(const Words& options) const;
    [[nodiscard]] CsvRow totals() const { return rows({}).at(0); }
    // The file's row in the files view, with Darshan's counters. Throws unless there is exactly one.
    [[nodiscard]] CsvRow file(const std::string& path) const;

private:
    fs::path directory_;
};

struct Measured : Finished, Recorded {};

// Runs `iogauge run -q OPTIONS -- COMMAND` in `dir`, recording in a new folder below it.
Measured measure(const TempDir& dir, const Words& command, const Words& options = {},
                 const std::map<std::string, std::string>& variables = {});

} // namespace iogauge::test
