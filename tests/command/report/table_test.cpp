#include "command/output/csv.hpp"
#include "command/output/text.hpp"

#include <catch2/catch.hpp>
#include <sstream>

using namespace iogauge::report;

namespace {

// Has a row for each cell.
Table table_of(const std::vector<Cell>& cells, Bounds bounds = Bounds::written, bool is_measured = true) {
    TableOf<Cell> table("cells", "");
    const auto itself = [](const Cell& cell) { return cell; };
    table.add("calls", Type::count, "", itself, is_measured).bounds = bounds;
    return table.from_each([cells] { return cells; });
}

std::string text_of_sum(const Table& table) {
    RowSum sum(table);
    table.for_each_row([&](const Row& row) { sum.add(row); });
    return human_text(table.columns.front(), sum.cells.front());
}

std::string csv_of(const Table& table) {
    std::ostringstream out;
    write_csv(out, table);
    return out.str();
}

constexpr uint64_t two = 2;

} // namespace

TEST_CASE("a sum is as certain as its least certain term") {
    CHECK(text_of_sum(table_of({two, two})) == "4");
    CHECK(text_of_sum(table_of({estimated(two), two})) == "~4");
    CHECK(text_of_sum(table_of({at_least(two, "a gap"), estimated(two)})) == ">=4");
    CHECK(text_of_sum(table_of({Cell(), two})) == ">=2");
    CHECK(text_of_sum(table_of({applicable_if(false, two), two})) == "2");
    CHECK(text_of_sum(table_of({two}, Bounds::written, false)) == "-");
}

TEST_CASE("a sum does not depend on the order of its terms") {
    Cell unknown_first;
    unknown_first += two;
    Cell unknown_last = two;
    unknown_last += Cell();

    for (const Cell& sum : {unknown_first, unknown_last}) {
        CHECK(sum.certainty == Certainty::lower_bound);
        CHECK(sum.amount() == 2);
    }
}

TEST_CASE("a column says whether CSV gives a lower bound") {
    const std::vector<Cell> cells{at_least(two, "a gap"), at_least(uint64_t{0}, "a gap"), uint64_t{0}, Cell()};

    CHECK(csv_of(table_of(cells, Bounds::written)) == "calls\n2\n0\n0\n\n");
    CHECK(csv_of(table_of(cells, Bounds::written_unless_zero)) == "calls\n2\n\n0\n\n");
    CHECK(csv_of(table_of(cells, Bounds::withheld)) == "calls\n\n\n0\n\n");
}
