// Making a name safe for the program that reads a report.
#include "command/analysis/escape.hpp"

#include <catch2/catch.hpp>

namespace iogauge::test {

// A recorded path is absolute, so only a program's or host's name can start a cell like this.
TEST_CASE("no CSV cell starts a formula") {
    for (const std::string formula : {"=1+1", "+1", "-1", "@SUM(A1)"})
        CHECK(for_csv(formula) == "'" + formula);
    CHECK(for_csv("=A(\"b\",1)") == "\"'=A(\"\"b\"\",1)\"");
}

} // namespace iogauge::test
