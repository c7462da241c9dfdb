#include "command/output/csv.hpp"

#include "command/analysis/escape.hpp"

namespace iogauge::report {

void write_csv(std::ostream& out, const Table& table) {
    const auto write_line = [&](const auto& text_at) {
        std::string line;
        for (size_t index = 0; index < table.columns.size(); ++index)
            if (!table.columns[index].is_label)
                line += text_at(index) + ',';
        line.back() = '\n';
        out << line;
    };
    write_line([&](size_t index) { return table.columns[index].name; });
    table.for_each_row([&](const Row& row) {
        write_line([&](size_t index) -> std::string {
            const Column& column = table.columns[index];
            if (!column.writes(row[index]))
                return "";
            return column.type == Type::text ? for_csv(row[index].text()) : plain_text(row[index]);
        });
    });
}

} // namespace iogauge::report
