// The scripts of tests/data/oracle, whose values were taken from Darshan.
#include "support/recorded.hpp"

#include <catch2/catch.hpp>
#include <set>

namespace iogauge::test {

TEST_CASE("every case of the oracle agrees", "[oracle]") {
    const bool trapped = GENERATE(false, true);
    const fs::path oracle = source("tests/data/oracle");
    const TempDir tools;
    const Finished compiled =
        run(Words{"cc", "-O1", "-o", tools / "replay", oracle / "replay.c"} + (trapped ? Words{"-static"} : Words{}));
    INFO(compiled.err);
    REQUIRE(compiled.status == 0);

    std::set<fs::path> scripts;
    for (const auto& entry : fs::directory_iterator(oracle / "cases"))
        if (entry.path().extension() == ".ops")
            scripts.insert(entry.path());
    REQUIRE(scripts.size() >= 14);

    for (const fs::path& script : scripts) {
        if (trapped && script.stem().string().ends_with("-stdio"))
            continue; // a tracer sees no streams
        const TempDir dir;
        const Measured replayed = measure(dir, {tools / "replay", script}, trapped ? Words{"--trap"} : Words{});
        write_file(tools / "counters", replayed.text({"--view", "files", "--format", "darshan-text"}));
        const Finished compared =
            run({"python3", oracle / "compare.py", fs::path(script).replace_extension(".tsv"), tools / "counters"});

        CAPTURE(trapped, script, replayed.err, compared.out, compared.err);
        CHECK(replayed.status == 0);
        CHECK(compared.status == 0);
    }
}

} // namespace iogauge::test
