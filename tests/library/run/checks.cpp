#include "run/checks.hpp"

#include <sys/stat.h>

namespace iogauge::test {

Words workload(const std::string& program, const std::string& scenario) {
    const Words command{built("tests/run/" + program)};
    return scenario.empty() ? command : command + Words{scenario};
}

Words shell(const std::string& script) {
    return {"sh", "-c", script};
}

std::string lines(int count) {
    std::string text;
    for (int line = 0; line < count; ++line)
        text += "123456789\n";
    return text;
}

Measured measure_success(const TempDir& dir, const Words& command, const Words& options,
                         const std::map<std::string, std::string>& variables) {
    Measured measured = measure(dir, command, options, variables);
    CAPTURE(command, measured.err);
    REQUIRE(measured.status == 0);
    return measured;
}

void check_counts(const CsvRow& row, const Counts& expected) {
    for (const auto& count : expected) {
        INFO(count.first);
        CHECK(row.at(count.first) == std::to_string(count.second));
    }
}

Files::Files(const Recorded& recorded, const TempDir& dir) {
    const std::string prefix = dir / "";
    for (const CsvRow& row : recorded.rows({"--view", "files", "--counters"})) {
        const std::string& path = row.at("path");
        if (!rows_.emplace(path.substr(path.starts_with(prefix) ? prefix.size() : 0), row).second)
            throw std::runtime_error("two rows for " + path);
    }
}

const CsvRow& Files::operator[](const std::string& name) const {
    if (const auto found = rows_.find(name); found != rows_.end())
        return found->second;
    std::string names;
    for (const auto& row : rows_)
        names += " " + row.first;
    throw std::runtime_error("no row for " + name + " among" + names.substr(0, 2000));
}

void Files::check(const std::string& name, const Counts& expected) const {
    INFO("file " << name);
    check_counts((*this)[name], expected);
}

int64_t Files::sum(const std::string& column) const {
    int64_t total = 0;
    for (const auto& row : rows_)
        total += row.second.number(column);
    return total;
}

void check_nothing_unseen(const Recorded& recorded) {
    CHECK_THAT(recorded.text(), Contains(" 0 written (no more than loading programs takes)"));
}

uintmax_t bytes_on_disk(const fs::path& directory) {
    uintmax_t bytes = 0;
    for (const auto& entry : fs::directory_iterator(directory)) {
        struct stat status {};
        REQUIRE(stat(entry.path().c_str(), &status) == 0);
        bytes += std::max<uintmax_t>(status.st_blocks * 512, status.st_size);
    }
    return bytes;
}

} // namespace iogauge::test
