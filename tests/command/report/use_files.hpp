#pragma once

#include "support/recorded.hpp"

#include <catch2/catch.hpp>
#include <sstream>

namespace iogauge::test {

inline Words split(const std::string& text, char separator) {
    Words pieces;
    std::istringstream stream(text);
    for (std::string piece; std::getline(stream, piece, separator);)
        pieces.push_back(piece);
    return pieces;
}

// A recording of the workload use_files.c, run in `dir`, with a file for each process.
class UsedFiles : public Recorded {
public:
    UsedFiles(const TempDir& dir, const Words& actions, const Words& options = {})
        : Recorded(dir / "recording"), directory(dir / "recording") {
        fs::remove_all(directory);
        const Finished finished = run(iogauge({"run", "-q", "--no-pack", "-o", directory}) + options +
                                          Words{"--", built("tests/command/report/use_files")} + actions,
                                      {dir.path()});
        INFO(finished.err);
        REQUIRE(finished.status == 0);
    }

    [[nodiscard]] Finished report(const Words& options) const { return run(iogauge({"report", directory}) + options); }

    [[nodiscard]] fs::path file_of_rank(size_t rank) const {
        const CsvRow process = rows({"--per-rank"}).at(rank);
        return directory / (process.at("host") + "-" + process.at("pid") + "-0.iog");
    }

    const fs::path directory;
};

} // namespace iogauge::test
