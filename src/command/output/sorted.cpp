#include "command/output/sorted.hpp"

#include <algorithm>
#include <cstring>

namespace iogauge::report {
namespace {

// Sorting needs all rows at once. As bytes they take a fifth of the memory that their cells would.
class PackedRow {
public:
    explicit PackedRow(const Row& row) {
        for (const Cell& cell : row) {
            put(static_cast<uint8_t>(cell.value.index()));
            put(cell.certainty);
            if (cell.certainty == Certainty::lower_bound)
                put(cell.reason);
            std::visit([this](const auto& value) { put(value); }, cell.value);
        }
        bytes_.shrink_to_fit();
    }

    [[nodiscard]] Row unpacked() const {
        const std::array<Cell::Value, std::variant_size_v<Cell::Value>> kinds{
            std::monostate(), int64_t{}, uint64_t{}, double{}, Seconds{}, std::string()};
        Row row;
        for (std::string_view rest = bytes_; !rest.empty();) {
            Cell& cell = row.emplace_back();
            uint8_t kind = 0;
            take(rest, kind);
            take(rest, cell.certainty);
            if (cell.certainty == Certainty::lower_bound)
                take(rest, cell.reason);
            cell.value = kinds[kind];
            std::visit([&](auto& value) { take(rest, value); }, cell.value);
        }
        return row;
    }

private:
    template <class T>
    void put(const T& value) {
        bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T)); // NOLINT(bugprone-sizeof-expression)
    }
    void put(const std::string& text) {
        put(text.size());
        bytes_ += text;
    }

    template <class T>
    static void take(std::string_view& rest, T& value) {
        std::memcpy(static_cast<void*>(&value), rest.data(), sizeof(T)); // NOLINT(bugprone-sizeof-expression)
        rest.remove_prefix(sizeof(T));                                   // NOLINT(bugprone-sizeof-expression)
    }
    static void take(std::string_view& rest, std::string& text) {
        size_t size = 0;
        take(rest, size);
        text = rest.substr(0, size);
        rest.remove_prefix(size);
    }

    std::string bytes_;
};

bool is_less(const Cell& one, const Cell& other) {
    if (std::holds_alternative<std::string>(one.value) && std::holds_alternative<std::string>(other.value))
        return one.text() < other.text();
    return one.number() < other.number();
}

} // namespace

Table sorted_by(const Table& table, std::string_view column, bool reversed) {
    const size_t index = table.index_of(column);
    const bool upwards = table.columns[index].sorts_upwards != reversed;
    Table sorted = table;
    sorted.for_each_row = [for_each_row = table.for_each_row, index, upwards](const Sink<Row>& take) {
        std::vector<std::pair<Cell, PackedRow>> rows;
        for_each_row([&](const Row& row) { rows.emplace_back(row[index], row); });
        std::ranges::stable_sort(rows, [upwards](const auto& one, const auto& other) {
            if (!one.first.is_known() || !other.first.is_known())
                return one.first.is_known();
            return upwards ? is_less(one.first, other.first) : is_less(other.first, one.first);
        });
        for (const auto& [key, row] : rows)
            take(row.unpacked());
    };
    return sorted;
}

} // namespace iogauge::report
