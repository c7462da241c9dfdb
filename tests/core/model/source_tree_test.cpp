// Rules for the sources themselves.
#include "support/process.hpp"

#include <catch2/catch.hpp>
#include <fstream>
#include <set>

namespace iogauge::test {

TEST_CASE("includes point one way", "[source_tree]") {
    using Folders = std::set<std::string>;
    const std::map<std::string, Folders> may_include{{"core", {}},
                                                     {"library", {"core"}},
                                                     {"trap", {"library", "core"}},
                                                     {"command", {"trap", "library", "core"}},
                                                     {"compat", {"command", "core"}}};
    const fs::path root = source("src");
    int includes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
        const fs::path file = entry.path().lexically_relative(root);
        if (!entry.is_regular_file() || !file.has_parent_path())
            continue;
        const std::string folder = *file.begin();
        CAPTURE(file);
        REQUIRE(may_include.contains(folder));
        std::ifstream lines(entry.path());
        for (std::string line; std::getline(lines, line);) {
            if (!line.starts_with("#include "))
                continue;
            const size_t start = line.find_first_of("\"<") + 1;
            const std::string target = line.substr(start, line.find('/') - start);
            if (target == folder || !fs::is_directory(root / target))
                continue;
            CAPTURE(line);
            CHECK(may_include.at(folder).contains(target));
            ++includes;
        }
    }
    CHECK(includes > 50);
}

TEST_CASE("only the files named arch* ask which processor it is built for", "[source_tree]") {
    std::set<std::string> asking;
    for (const char* folder : {"src", "component", "events", "include"})
        for (const auto& entry : fs::recursive_directory_iterator(source(folder))) {
            const std::string text = entry.is_regular_file() ? read_file(entry.path()) : "";
            if (text.find("__x86_64__") != std::string::npos || text.find("__aarch64__") != std::string::npos)
                asking.insert(entry.path().filename().string().substr(0, 4));
        }
    CHECK(asking == std::set<std::string>{"arch"});
}

TEST_CASE("the reference pages are what the tables generate", "[source_tree]") {
    const std::string page = GENERATE("events.md", "functions.md");
    const TempDir dir;
    REQUIRE(run({"python3", source("events/generate.py"), dir / page}).status == 0);
    const Finished difference = run({"diff", source("docs/" + page), dir / page});
    INFO("run events/generate.py docs/" << page << "\n" << difference.out << difference.err);
    CHECK(difference.status == 0);
}

TEST_CASE("the generator rejects a bad row by file and line", "[source_tree]") {
    const auto [row, reason] = GENERATE(
        table<std::string, std::string>({{"NEW\tsum\tcalls\t1", "expected 5 tab-separated cells"},
                                         {"NEW\tsum\tcalls\t\tText", "none empty"},
                                         {"NEW\tproduct\tcalls\t1\tText", "the behaviour must be"},
                                         {"NEW\tsum\tfurlongs\t1\tText", "the unit must be"},
                                         {"NEW\tmean\tcalls\t1\tText", "sum / weight"},
                                         {"READ_BYTES\tsum\tbytes\t1\tText", "READ_BYTES is declared twice"}}));
    const TempDir dir;
    fs::copy(source("events"), dir.path());
    const std::string good = read_file(dir / "appio.tsv");
    write_file(dir / "appio.tsv", good + row + "\n");

    const Finished generated = run({"python3", dir / "generate.py", dir / "events.md"});

    const std::string line = std::to_string(std::count(good.begin(), good.end(), '\n') + 1);
    CHECK(generated.status == 1);
    CHECK_THAT(generated.err, Catch::StartsWith(dir / "appio.tsv" + ":" + line + ": ") && Catch::Contains(reason));
    CHECK_FALSE(fs::exists(dir / "events.md"));
}

} // namespace iogauge::test
