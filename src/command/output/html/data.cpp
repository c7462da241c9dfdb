#include "command/output/html/data.hpp"

namespace iogauge::report::html {
namespace {

void shorten(std::string& text) {
    constexpr size_t kept_at_each_end = 500;
    constexpr std::string_view gap = " […] ";
    if (text.size() <= 2 * kept_at_each_end + gap.size())
        return;
    const auto start_of_character = [&](size_t at) {
        for (int steps = 0; steps < 3 && (text[at] & 0xc0) == 0x80; ++steps)
            --at;
        return at;
    };
    const size_t first = start_of_character(kept_at_each_end);
    text.replace(first, start_of_character(text.size() - kept_at_each_end) - first, gap);
}

} // namespace

DataTable::DataTable(std::ostream& out, std::string_view name, std::vector<std::string> columns)
    : out_(out), writer_(pending_, Format::json, std::move(columns)) {
    out_ << ",\n\"" << name << "\":";
}

void DataTable::row(std::vector<Cell> cells) {
    for (Cell& cell : cells) {
        if (auto* text = std::get_if<std::string>(&cell))
            shorten(*text);
        else if (std::holds_alternative<uint64_t>(cell))
            cell = plain_text(cell);
    }
    writer_.row(cells);
    ++rows_;
    pass_on();
}

void DataTable::finish() {
    writer_.finish();
    pass_on();
}

// Only a `<` can end a script element or change how it is parsed, and JSON has it only inside strings.
void DataTable::pass_on() {
    std::string safe;
    for (const char byte : pending_.str()) {
        if (byte == '<')
            safe += "\\u003c";
        else
            safe += byte;
    }
    pending_.str({});
    bytes_ += safe.size();
    out_ << safe;
}

Cell known(std::optional<uint64_t> value) {
    return value ? Cell{*value} : Cell{Unknown{}};
}

Cell time_cell(const analysis::Job& job, uint64_t ns) {
    return job.is_timed() ? Cell{ns} : Cell{Unknown{}};
}

std::array<Operation, 4> operations_of(const Totals& totals) {
    const Flow reads = analysis::kernel_flow(totals, reading);
    const Flow writes = analysis::kernel_flow(totals, writing);
    const Tally metadata = analysis::metadata_of(totals);
    return {{{"reads", reads.calls, reads.bytes, reads.whole_time()},
             {"writes", writes.calls, writes.bytes, writes.whole_time()},
             {"metadata", metadata.calls, std::nullopt, metadata.time},
             {"syncs", totals.syncs.calls, std::nullopt, totals.syncs.time}}};
}

} // namespace iogauge::report::html
