#include "support/recorded.hpp"

namespace iogauge::test {

Words iogauge(const Words& arguments) {
    return Words{built("src/iogauge")} + arguments;
}

int64_t CsvRow::number(const std::string& column) const {
    const auto cell = find(column);
    if (cell == end() || cell->second.empty() || cell->second.find_first_not_of("-0123456789") != std::string::npos)
        throw std::runtime_error("column " + column +
                                 (cell == end() ? " is missing" : " holds '" + cell->second + "'"));
    return std::stoll(cell->second);
}

std::vector<CsvRow> parse_csv(const std::string& text) {
    std::vector<Words> lines(1, Words(1));
    bool quoted = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        if (byte == '"' && !(quoted && text[at + 1] == '"'))
            quoted = !quoted;
        else if (byte == ',' && !quoted)
            lines.back().emplace_back();
        else if (byte == '\n' && !quoted)
            lines.emplace_back(1);
        else
            lines.back().back() += text[byte == '"' ? ++at : at];
    }
    lines.pop_back();
    std::vector<CsvRow> rows;
    for (size_t line = 1; line < lines.size(); ++line) {
        if (lines[line].size() != lines[0].size())
            throw std::runtime_error("CSV row " + std::to_string(line) + " does not match the header:\n" + text);
        CsvRow& row = rows.emplace_back();
        for (size_t column = 0; column < lines[0].size(); ++column)
            row[lines[0][column]] = lines[line][column];
    }
    return rows;
}

std::string Recorded::text(const Words& options) const {
    const Finished report = run(iogauge({"report", directory_}) + options);
    if (report.status != 0)
        throw std::runtime_error("iogauge report failed: " + report.err);
    return report.out;
}

std::vector<CsvRow> Recorded::rows(const Words& options) const {
    return parse_csv(text(Words{"--format", "csv"} + options));
}

CsvRow Recorded::file(const std::string& path) const {
    std::vector<CsvRow> found = rows({"--view", "files", "--counters"});
    std::erase_if(found, [&](const CsvRow& row) { return row.at("path") != path; });
    if (found.size() != 1)
        throw std::runtime_error("no single row for " + path + " in:\n" + text({"--view", "files", "--top", "0"}));
    return found.front();
}

Measured measure(const TempDir& dir, const Words& command, const Words& options,
                 const std::map<std::string, std::string>& variables) {
    static int runs = 0;
    const std::string recording = dir / ("recording-" + std::to_string(++runs));
    return {run(iogauge({"run", "-q", "-o", recording}) + options + Words{"--"} + command, {dir.path(), variables}),
            Recorded(recording)};
}

} // namespace iogauge::test
