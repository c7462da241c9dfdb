// What many files cost.
#include "command/load/reader.hpp"
#include "use_files.hpp"

#include <chrono>
#include <fstream>
#include <iostream>
#include <sys/stat.h>

namespace iogauge::test {
namespace {

constexpr int files_in_folder = 1000;
constexpr int64_t bytes_in_folder = files_in_folder * (files_in_folder + 1) / 2;

// File N has N + 1 bytes. Records go by name, so the folders can be links to one, which spares the disk.
Words make_grid(const TempDir& dir, int folders) {
    fs::create_directory(dir / "0");
    for (int file = 0; file < files_in_folder; ++file)
        write_file(dir.path() / "0" / std::to_string(file), std::string(file + 1, 'x'));
    for (int folder = 1; folder < folders; ++folder)
        fs::create_directory_symlink("0", dir / std::to_string(folder));
    return {"grid", std::to_string(folders), std::to_string(files_in_folder)};
}

uint64_t disk_use(const fs::path& directory) {
    uint64_t bytes = 0;
    for (const auto& entry : fs::directory_iterator(directory)) {
        struct stat status {};
        REQUIRE(stat(entry.path().c_str(), &status) == 0);
        bytes += status.st_blocks * 512;
    }
    return bytes;
}

// Streamed, since a million parsed rows would take gigabytes.
void check_each_file_once(const TempDir& dir, const std::string& csv, int folders) {
    std::ifstream lines(csv);
    std::string line;
    std::getline(lines, line);
    REQUIRE(line.starts_with("path,bytes_read,bytes_written,reads,writes,opens,"));
    std::vector<int> times_listed(folders * files_in_folder);
    const size_t prefix = (dir / "").size();
    while (std::getline(lines, line)) {
        const int folder = std::stoi(line.substr(prefix));
        const int file = std::stoi(line.substr(line.rfind('/') + 1));
        if (!line.substr(line.find(',') + 1).starts_with(std::to_string(file + 1) + ",0,1,0,1,"))
            FAIL(line);
        ++times_listed.at(folder * files_in_folder + file);
    }
    CHECK(std::ranges::count(times_listed, 1) == folders * files_in_folder);
}

void check_totals(const CsvRow& totals, int folders) {
    CHECK(totals.number("bytes_read") == folders * bytes_in_folder);
    CHECK(totals.number("reads") == folders * files_in_folder);
}

} // namespace

TEST_CASE("a small program's recording takes under 64 KiB", "[size]") {
    const TempDir dir;
    CHECK(disk_use(UsedFiles(dir, {"write", "100", "data", "read", "100", "data"}).directory) < 64 << 10);
}

TEST_CASE("a file that is opened, read once and closed costs at most 512 bytes and its name", "[size]") {
    constexpr int folders = 20;
    const TempDir dir;
    const uint64_t for_none = recording::read_header({UsedFiles(dir, {}).file_of_rank(0)}).used;
    const UsedFiles used(dir, make_grid(dir, folders));

    uint64_t allowed = 0;
    for (int folder = 0; folder < folders; ++folder)
        for (int file = 0; file < files_in_folder; ++file)
            allowed += 512 + (dir.path() / std::to_string(folder) / std::to_string(file)).native().size();
    CHECK(recording::read_header({used.file_of_rank(0)}).used - for_none <= allowed);
    CHECK(disk_use(used.directory) <= allowed + recording::Segment::largest);

    check_totals(used.totals(), folders);
    REQUIRE(used.report({"--view", "files", "--format", "csv", "-o", dir / "files.csv"}).status == 0);
    check_each_file_once(dir, dir / "files.csv", folders);
}

TEST_CASE("past the limit, files fold into one row and totals stay exact", "[size]") {
    const Words source = GENERATE(Words{}, Words{"--trap"});
    const TempDir dir;
    const UsedFiles used(dir, make_grid(dir, 1), source + Words{"--max-files", "100"});

    const std::vector<CsvRow> rows = used.rows({"--view", "files"});
    CHECK(rows.size() > 90);
    CHECK(rows.size() <= 101);
    int64_t bytes = 0;
    int64_t named_bytes = 0;
    for (const CsvRow& row : rows) {
        bytes += row.number("bytes_read");
        named_bytes += row.at("path").starts_with(dir / "") ? row.number("bytes_read") : 0;
    }
    CHECK(bytes == used.totals().number("bytes_read"));
    CHECK(named_bytes + used.file("(other files)").number("bytes_read") == bytes_in_folder);
    CHECK_THAT(used.text(), Catch::Contains("--max-files"));
}

TEST_CASE("a million files are all reported, with exact totals", "[million][full]") {
    const int folders = GENERATE(100, 1000);
    const TempDir dir;
    const Words grid = make_grid(dir, folders);

    const auto start = std::chrono::steady_clock::now();
    const UsedFiles used(dir, grid);
    const auto recorded = std::chrono::steady_clock::now();
    const Finished report = used.report({"--view", "files", "--format", "csv", "-o", dir / "files.csv"});
    const auto reported = std::chrono::steady_clock::now();

    REQUIRE(report.status == 0);
    check_each_file_once(dir, dir / "files.csv", folders);
    check_totals(used.totals(), folders);
    using Seconds = std::chrono::duration<double>;
    std::cout << folders * files_in_folder << " files: run " << Seconds(recorded - start).count() << " s, recording "
              << (disk_use(used.directory) >> 20) << " MiB, report " << Seconds(reported - recorded).count() << " s in "
              << (report.peak_kib >> 10) << " MiB\n";
}

} // namespace iogauge::test
