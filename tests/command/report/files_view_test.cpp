// iogauge report --view files, in each format.
#include "command/analysis/escape.hpp"
#include "use_files.hpp"

#include <set>

namespace iogauge::test {
namespace {

using Catch::Contains;
using Costs = std::map<std::string, std::string>; // by file: bytes read and written, reads, writes, opens

Words two_processes() {
    return split("write 1000 a.h5 write 200 b.txt read 10 /etc/passwd read 20 /proc/self/status "
                 "fork read 300 a.h5 write 40 c.h5 write 5 c.h5",
                 ' ');
}

Words files_view(const Words& options = {}) {
    return Words{"--view", "files"} + options;
}

std::string without(const TempDir& dir, const std::string& path) {
    return path.starts_with(dir / "") ? path.substr((dir / "").size()) : path;
}

Costs costs_in(const TempDir& dir, const std::vector<CsvRow>& rows) {
    Costs costs;
    for (const CsvRow& row : rows) {
        const std::string name = (row.contains("rank") ? row.at("rank") + "  " : "") + without(dir, row.at("path"));
        for (const char* column : {"bytes_read", "bytes_written", "reads", "writes", "opens"})
            costs[name] += (costs[name].empty() ? "" : " ") + row.at(column);
    }
    return costs;
}

// Sizes below 10,000 bytes are shown exactly.
Costs costs_in_text(const TempDir& dir, const std::string& text) {
    Costs costs;
    const Words lines = split(text, '\n');
    for (size_t index = 1; index < lines.size(); ++index) {
        std::istringstream cells(lines[index]);
        std::string skipped, read, written, reads, writes, opens, name;
        cells >> skipped >> skipped >> read >> skipped >> written >> skipped >> reads >> writes >> opens >> std::ws;
        std::getline(cells, name);
        if (const size_t folder = name.find(dir / ""); folder != std::string::npos)
            name.erase(folder, (dir / "").size());
        for (const std::string& cell : {read, written, reads, writes, opens})
            costs[name] += (costs[name].empty() ? "" : " ") + cell;
    }
    return costs;
}

// Python is the judge of what is valid UTF-8, JSON and CSV. `rows` is an expression over `text`.
std::vector<CsvRow> read_by_python(const std::string& text, const std::string& rows) {
    const TempDir dir;
    write_file(dir / "input", text);
    const Finished python = run({"python3", "-X", "utf8", "-c",
                                 "import csv, io, json, sys\n"
                                 "text = open(sys.argv[1], encoding='utf-8', newline='').read()\n"
                                 "rows = list(" +
                                     rows +
                                     ")\n"
                                     "out = csv.DictWriter(sys.stdout, rows[0], lineterminator='\\n')\n"
                                     "out.writeheader()\n"
                                     "out.writerows(rows)",
                                 dir / "input"});
    INFO(python.err << text);
    REQUIRE(python.status == 0);
    return parse_csv(python.out);
}

std::vector<CsvRow> json_rows(const std::string& text, const std::string& table) {
    return read_by_python(text, "json.loads(text)['" + table + "']");
}

std::vector<Words> darshan_lines(const std::string& text) {
    std::vector<Words> lines;
    for (const std::string& line : split(text, '\n'))
        if (!line.empty() && line[0] != '#')
            lines.push_back(split(line, '\t'));
    return lines;
}

std::string unescaped(const std::string& text) {
    std::string bytes;
    for (size_t at = 0; at < text.size(); ++at) {
        const bool is_escape = text.compare(at, 2, "\\x") == 0;
        bytes += is_escape ? static_cast<char>(std::stoi(text.substr(at + 2, 2), nullptr, 16)) : text[at];
        at += is_escape ? 3 : 0;
    }
    return bytes;
}

} // namespace

TEST_CASE("in text, system files fold into one row and the rows add up to the total", "[files]") {
    const TempDir dir;
    const UsedFiles used(dir, two_processes());

    CHECK(costs_in_text(dir, used.text(files_view())) == Costs{{"a.h5", "300 1000 1 1 2"},
                                                               {"b.txt", "0 200 0 1 1"},
                                                               {"c.h5", "0 45 0 2 2"},
                                                               {"(2 system files)", "30 0 2 0 2"},
                                                               {"total", "330 1245 3 4 7"}});
    CHECK(costs_in_text(dir, used.text(files_view({"--per-rank"}))) == Costs{{"0  a.h5", "0 1000 0 1 1"},
                                                                             {"1  a.h5", "300 0 1 0 1"},
                                                                             {"0  b.txt", "0 200 0 1 1"},
                                                                             {"1  c.h5", "0 45 0 2 2"},
                                                                             {"(2 system files)", "30 0 2 0 2"},
                                                                             {"total", "330 1245 3 4 7"}});
    CHECK(costs_in_text(dir, used.text(files_view({"--include", "/etc/*"}))) ==
          Costs{{"/etc/passwd", "10 0 1 0 1"},
                {"(4 filtered-out files)", "320 1245 2 4 6"},
                {"total", "330 1245 3 4 7"}});
    CHECK(used.totals().number("bytes_read") == 330);
    CHECK(used.totals().number("bytes_written") == 1245);
}

TEST_CASE("the costliest files come first, and --top folds the rest", "[files]") {
    const TempDir dir;
    const std::vector<CsvRow> timed = UsedFiles(dir, two_processes()).rows(files_view());
    CHECK(
        std::ranges::is_sorted(timed, std::greater(), [](const CsvRow& row) { return std::stod(row.at("seconds")); }));
    CHECK(std::stod(timed.back().at("seconds")) > 0);

    // Without times, bytes decide.
    const UsedFiles counted(dir, two_processes(), {"--level", "count"});
    const Words lines = split(counted.text(files_view({"--top", "1"})), '\n');
    REQUIRE(lines.size() == 5);
    CHECK_THAT(lines[1], Catch::EndsWith(dir / "a.h5"));
    CHECK_THAT(lines[2], Contains(" 245 B ") && Catch::EndsWith("(2 more files)"));
    CHECK(counted.file(dir / "a.h5").at("seconds").empty());
}

TEST_CASE("CSV and JSON list every file, merged, by rank or filtered", "[files]") {
    const std::string format = GENERATE("csv", "json");
    const TempDir dir;
    const UsedFiles used(dir, two_processes());
    const auto costs = [&](const Words& options) {
        const std::string text = used.text(files_view({"--format", format}) + options);
        return costs_in(dir, format == "csv" ? parse_csv(text) : json_rows(text, "files"));
    };

    CHECK(costs({}) == Costs{{"a.h5", "300 1000 1 1 2"},
                             {"b.txt", "0 200 0 1 1"},
                             {"c.h5", "0 45 0 2 2"},
                             {"/etc/passwd", "10 0 1 0 1"},
                             {"/proc/self/status", "20 0 1 0 1"}});
    CHECK(costs({"--per-rank", "--include", "*.h5"}) ==
          Costs{{"0  a.h5", "0 1000 0 1 1"}, {"1  a.h5", "300 0 1 0 1"}, {"1  c.h5", "0 45 0 2 2"}});
    CHECK(costs({"--include", "*.h5", "--include", "b.*", "--exclude", "a.*"}) ==
          Costs{{"b.txt", "0 200 0 1 1"}, {"c.h5", "0 45 0 2 2"}});
    CHECK(costs({"--exclude", "*.[ht]*", "--exclude", "/proc/*"}) == Costs{{"/etc/passwd", "10 0 1 0 1"}});
}

TEST_CASE("a filter leaves JSON's totals whole, and options may come before the input", "[files]") {
    const TempDir dir;
    const UsedFiles used(dir, two_processes());
    const Finished report =
        run(iogauge({"report", "--view", "files", "--format", "json", "--include", "b.txt", used.directory}));

    REQUIRE(report.status == 0);
    CHECK(json_rows(report.out, "files").size() == 1);
    CHECK(json_rows(report.out, "totals").at(0).number("bytes_written") == 1245);
    CHECK(json_rows(report.out, "processes").at(1).number("bytes_written") == 45);
}

TEST_CASE("darshan-text has darshan-parser's columns", "[files]") {
    const TempDir dir;
    const UsedFiles used(dir, two_processes());
    const auto bytes_written = [&](const Words& options, size_t records) {
        const auto lines =
            darshan_lines(used.text(files_view({"--format", "darshan-text", "--include", "*.h5"}) + options));
        CHECK(lines.size() == records * (69 + 17));
        Costs found;
        std::set<std::string> ids;
        for (const Words& line : lines) {
            REQUIRE(line.size() == 8);
            REQUIRE(line[0] == "POSIX");
            // Inside a chroot, no mount need hold the file.
            REQUIRE(
                (line[5].starts_with(line[6]) || (line[6] == "UNKNOWN" && read_file("/proc/self/mounts").find(" / ") ==
                                                                              std::string::npos))); // the mount point
            ids.insert(line[2]);
            if (line[3] == "POSIX_BYTES_WRITTEN")
                found[line[1] + " " + without(dir, line[5])] = line[4];
        }
        CHECK(ids.size() == 2);
        return found;
    };

    CHECK(bytes_written({}, 2) == Costs{{"-1 a.h5", "1000"}, {"1 c.h5", "45"}});
    CHECK(bytes_written({"--per-rank"}, 3) == Costs{{"0 a.h5", "1000"}, {"1 a.h5", "0"}, {"1 c.h5", "45"}});
}

TEST_CASE("-o writes the report to a file, or says why it cannot", "[files]") {
    const TempDir dir;
    const UsedFiles used(dir, two_processes());
    for (const std::string format : {"darshan-text", "json", "text", "csv"}) {
        CHECK(used.text(files_view({"--format", format, "-o", dir / "report"})).empty());
        CHECK(read_file(dir / "report") == used.text(files_view({"--format", format})));
    }

    const auto [place, reason] = GENERATE(table<std::string, std::string>(
        {{"missing/report", "No such file"}, {"/dev/full", "No space left"}, {"recording/run.iog", "will not write"}}));
    const Finished refused = used.report({"-o", dir / place});
    CHECK(refused.status == 1);
    CHECK_THAT(refused.err, Contains(place) && Contains(reason));
    CHECK(used.totals().number("bytes_written") == 1245);
}

TEST_CASE("awkward paths stay text in each format", "[files]") {
    const Words names{"a,b",          "say \"so\"",   "two\nlines",  "tab\there", "return\r",       "\x1b[31mred",
                      "\xc2\x9bJ",    "=1+1",         "a,=1+1",      "a;=1+1",    "bad\xff\xfe",    "cut\xe2\x82",
                      "\xed\xa0\x80", "back\\x41\\n", "caf\xc3\xa9", "{}%s%n",    "trailing space "};
    const TempDir dir;
    Words actions;
    std::set<std::string> paths;
    for (const std::string& name : names) {
        actions = actions + Words{"write", "1", name};
        paths.insert(dir / name);
    }
    const UsedFiles used(dir, actions);
    const auto check_paths = [&](const std::vector<CsvRow>& rows) {
        std::set<std::string> found;
        for (const CsvRow& row : rows)
            found.insert(unescaped(row.at("path")));
        CHECK(found == paths);
    };
    const auto report = [&](const Words& options) {
        std::string text = used.text(options + Words{"--top", "0"});
        CAPTURE(options);
        CHECK(text.find_first_of("\x1b\r") == std::string::npos);
        CHECK(text.find("\xc2\x9b") == std::string::npos);
        return text;
    };

    const std::string csv = report(files_view({"--format", "csv"}));
    check_paths(read_by_python(csv, "csv.DictReader(io.StringIO(text, newline=''), strict=True)"));
    CHECK_THAT(csv, Contains('"' + dir / "a;=1+1" + '"') && Contains("caf\xc3\xa9"));
    check_paths(json_rows(report(files_view({"--format", "json"})), "files"));
    check_paths(read_by_python(report(files_view({"--format", "darshan-text"})),
                               "{'path': line.split('\\t')[5]} for line in text.splitlines() if line[:1] not in '#'"));
    check_paths(
        read_by_python(report(files_view()), "{'path': line[line.index('/'):]} for line in text.splitlines()[1:-1]"));
    // The summary's first line holds the names too, as the command's arguments.
    check_paths(read_by_python(report({}), "{'path': line[line.index('/'):]} for line in text.splitlines()[1:] "
                                           "if '/' in line"));
}

// A recorded path is absolute, so only a program's or host's name can start a cell like this.
TEST_CASE("no CSV cell starts a formula", "[files]") {
    for (const std::string formula : {"=1+1", "+1", "-1", "@SUM(A1)"})
        CHECK(for_csv(formula) == "'" + formula);
    CHECK(for_csv("=A(\"b\",1)") == "\"'=A(\"\"b\"\",1)\"");
}

} // namespace iogauge::test
