// Rows of typed cells, written as they come, as CSV or as a JSON array.
#pragma once

#include "command/analysis/human.hpp"

#include <nlohmann/json_fwd.hpp>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

namespace iogauge::report {

struct Seconds {
    uint64_t ns;
};
// Empty in CSV, and null in JSON.
struct Unknown {};
using Cell = std::variant<Unknown, int64_t, uint64_t, double, Seconds, std::string>;

std::string plain_text(const Cell& cell);
nlohmann::ordered_json to_json(const Cell& cell);

enum class Format : uint8_t { text, csv, json, darshan_text, html, folded };

class TableWriter {
public:
    // The format is `csv` or `json`.
    TableWriter(std::ostream& out, Format format, std::vector<std::string> columns);
    void row(const std::vector<Cell>& cells);
    void finish();

private:
    std::ostream& out_;
    Format format_;
    std::vector<std::string> columns_;
    bool has_rows_ = false;
};

// For people. The first row holds the headings. Every column but the last is aligned to the right.
void write_aligned(std::ostream& out, const std::vector<std::vector<std::string>>& rows);

using analysis::human_bytes;
using analysis::human_count;
using analysis::human_time;

} // namespace iogauge::report
