#include "core/model/variables.hpp"

#include <catch2/catch.hpp>

using namespace iogauge;

namespace {

using Examples = std::initializer_list<std::pair<const char*, uint64_t>>;

void check_rule(ValueRule::Type type, Examples read, std::initializer_list<const char*> refused) {
    const ValueRule rule{type};
    for (const auto& [text, value] : read) {
        CAPTURE(text);
        CHECK(rule.parse(text) == value);
        // The command hands its options to the library in this way.
        std::array<char, 32> buffer{};
        TextBuilder written(buffer);
        rule.write(written, value);
        CHECK(rule.parse(written.c_str()) == value);
    }
    for (const char* text : refused) {
        CAPTURE(text);
        CHECK_FALSE(rule.parse(text).has_value());
    }
}

} // namespace

TEST_CASE("a size has a unit in any letter case, or is of MiB") {
    check_rule(ValueRule::size,
               {{"3", 3'145'728},
                {"1G", 1'073'741'824},
                {"1g", 1'073'741'824},
                {"1.5GiB", 1'610'612'736},
                {" 64 kB\r", 65'536},
                {"2MIB", 2'097'152},
                {"2Mi", 2'097'152},
                {".5", 524'288},
                {"7,000", 7'340'032'000},
                {"1t", 1'099'511'627'776},
                {"1001b", 1001}},
               {"", "G", "-1", "1X", "1 G B", "1,5G", "0,500G", "1.2.3", "1s", "nan", "1e"});
    CHECK(ValueRule{ValueRule::size}.parse("99999999999999999999999T") == UINT64_MAX);
}

TEST_CASE("a count is whole, and its units are powers of 1000") {
    check_rule(ValueRule::count,
               {{"0", 0}, {"10k", 10'000}, {"1.1K", 1100}, {"2M", 2'000'000}, {"2_000", 2000}, {"1e6", 1'000'000}},
               {"many", "-1", "1.5", "1KiB", "20,00", "on"});
}

TEST_CASE("a time has a unit, or is of seconds") {
    check_rule(ValueRule::duration,
               {{"0.05", 50'000'000},
                {"1e-6", 1000},
                {"500MS", 500'000'000},
                {"10 s", 10'000'000'000},
                {"2m", 120'000'000'000},
                {"1.5Min", 90'000'000'000},
                {"1H", 3'600'000'000'000},
                {"7us", 7000}},
               {"soon", "1G", "-1s", "1:30"});
}

TEST_CASE("switches, depths and levels have any letter case") {
    check_rule(ValueRule::on_off, {{"1", 1}, {"Yes", 1}, {"ON", 1}, {"0", 0}, {"FALSE", 0}, {"Off ", 0}, {"n", 0}},
               {"maybe", "", "o"});
    check_rule(ValueRule::depth, {{"1", 1}, {"8", 8}, {"True", 32}, {"NO", 0}}, {"deep", "-3"});
    check_rule(ValueRule::level, {{"NONE", 0}, {"Log", 3}, {"log-detailed", 4}, {" all", 5}}, {"loud", "3", "lo"});
}
