#include "command/output/html/listing.hpp"

namespace iogauge::report::html {
namespace {

// Returns the indices of the rows that may be listed, in order of priority. The `leaders` largest rows of each column
// come first, so that sorting the page's table by any column shows the job's largest values, and the table's first rows
// follow. `also` sees each row, which saves making the rows once more.
std::vector<size_t> candidates(const Table& table, size_t leaders, size_t first_rows, const Sink<Row>& also = {}) {
    using Leader = std::pair<uint64_t, size_t>; // Holds a value and the index of its row.
    std::vector<std::vector<Leader>> largest(table.columns.size());
    size_t rows = 0;
    table.for_each_row([&](const Row& row) {
        for (size_t column = 0; column < row.size(); ++column) {
            if (!table.columns[column].adds_up || row[column].amount() == 0)
                continue;
            std::vector<Leader>& list = largest[column];
            const Leader leader{row[column].amount(), rows};
            list.insert(std::ranges::upper_bound(list, leader.first, std::greater(), &Leader::first), leader);
            list.resize(std::min(list.size(), leaders));
        }
        if (also)
            also(row);
        ++rows;
    });
    std::vector<size_t> indices;
    for (size_t place = 0; place < leaders; ++place)
        for (const std::vector<Leader>& list : largest)
            if (place < list.size())
                indices.push_back(list[place].second);
    for (size_t index = 0; index < std::min(rows, first_rows); ++index)
        indices.push_back(index);
    return indices;
}

std::vector<std::string> field_names(const Table& table) {
    std::vector<std::string> names = column_names(table);
    names.insert(names.end(), {"above", "folded", "why"});
    return names;
}

// The scripts show a column without a unit as it is.
const char* unit_of(Type type) {
    switch (type) {
    case Type::seconds:
        return "time";
    case Type::bytes:
        return "bytes";
    case Type::count:
        return "count";
    case Type::rate:
        return "rate";
    default:
        return "";
    }
}

} // namespace

Listing::Listing(std::ostream& out, Table table)
    : out_(out), table_(std::move(table)), data_(out, table_.name, field_names(table_)) {}

void Listing::add_rows(SizeBudget budget, size_t leaders) {
    const std::vector<size_t> order = candidates(table_, leaders, budget.rows);
    std::map<size_t, Row> held;
    for (const size_t index : order)
        held[index];
    RowSum further(table_);
    size_t index = 0;
    table_.for_each_row([&](const Row& row) {
        if (const auto place = held.find(index++); place != held.end())
            place->second = row;
        else
            further.add(row);
    });
    for (const size_t next : order) {
        const auto taken = held.extract(next);
        if (taken && data_.is_within(budget))
            add(taken.mapped());
        else if (taken)
            further.add(taken.mapped());
    }
    add_sum(further, "folded");
}

void Listing::add_tree(SizeBudget budget, Values values) {
    using Index = std::optional<size_t>;
    std::vector<Index> parents;
    std::vector<size_t> ancestors;
    const auto note_parent = [&, depth = table_.index_of("depth")](const Row& row) {
        ancestors.resize(std::get<int64_t>(row[depth].value));
        parents.push_back(ancestors.empty() ? Index() : ancestors.back());
        ancestors.push_back(parents.size() - 1);
    };
    std::vector<size_t> order;
    std::map<size_t, Row> held;
    for (const size_t wanted : candidates(table_, budget.rows, budget.rows, note_parent)) {
        if (order.size() >= budget.rows)
            break;
        const auto end = std::ssize(order);
        for (Index index = wanted; index && held.try_emplace(*index).second; index = parents[*index])
            order.insert(order.begin() + end, *index);
    }
    size_t index = 0;
    table_.for_each_row([&](const Row& row) {
        if (const auto place = held.find(index++); place != held.end())
            place->second = row;
    });

    // For each row, this holds where it was written, or else where its nearest listed ancestor was.
    std::vector<Index> places(parents.size());
    std::vector<bool> is_listed(parents.size());
    const auto place_of = [&](Index row) { return row ? places[*row] : Index(); };
    for (size_t next = 0; next < order.size() && data_.is_within(budget); ++next) {
        places[order[next]] = next;
        is_listed[order[next]] = true;
        add(held[order[next]], place_of(parents[order[next]]));
    }
    if (data_.rows() == parents.size())
        return;
    std::map<Index, RowSum> further;
    index = 0;
    table_.for_each_row([&](const Row& row) {
        const Index parent = parents[index];
        if (!is_listed[index]) {
            places[index] = place_of(parent);
            if (values == Values::own || !parent || is_listed[*parent])
                further.try_emplace(places[index], table_).first->second.add(row);
        }
        ++index;
    });
    for (const auto& [above, sum] : further)
        add_sum(sum, "folded", above);
}

void Listing::add_sum(const RowSum& sum, const char* why, std::optional<size_t> above) {
    if (sum.rows != 0)
        add(sum.cells, above, sum.rows, why);
}

void Listing::add(Row row, std::optional<size_t> above, size_t folded, const char* why) {
    const size_t end = row.size();
    row.resize(end + (folded != 0 ? 3 : above ? 1 : 0));
    if (above)
        row[end] = static_cast<int64_t>(*above);
    if (folded != 0) {
        row[end + 1] = static_cast<int64_t>(folded);
        row[end + 2] = std::string(why);
    }
    data_.row(row);
}

void Listing::finish() {
    data_.finish();
    DataTable columns(out_, table_.name + "_columns", {"key", "title", "unit", "noSum", "upwards", "isText"});
    for (const Column& column : table_.columns)
        columns.row({column.name, column.heading, unit_of(column.type), int64_t{!column.adds_up},
                     int64_t{column.sorts_upwards}, int64_t{column.type == Type::text}});
    columns.finish();
}

} // namespace iogauge::report::html
