#include "command/output/html/short_names.hpp"

namespace iogauge::report::html {
namespace {

// Returns the length of what `text` starts with, if that has brackets which enclose no arguments, and otherwise 0.
size_t length_of_bracketed_name(std::string_view text) {
    for (const std::string_view name : {"(anonymous namespace)", "operator<=>", "operator<<", "operator>>",
                                        "operator->", "operator<", "operator>", "->", "()"})
        if (text.starts_with(name))
            return name.size();
    return 0;
}

} // namespace

std::string short_name(std::string_view signature) {
    constexpr size_t longest_whole = 48;
    if (signature.size() <= longest_whole)
        return std::string(signature);
    std::string name;
    size_t depth = 0;
    for (std::string_view rest = signature; !rest.empty();) {
        const std::string_view piece = rest.substr(0, std::max<size_t>(1, length_of_bracketed_name(rest)));
        rest.remove_prefix(piece.size());
        if (depth != 0 && (piece == ">" || piece == ")"))
            --depth;
        if (depth == 0)
            name += piece;
        if ((piece == "<" || piece == "(") && depth++ == 0)
            name += "…";
    }
    return name;
}

Table with_short_names(Table table) {
    const size_t function = table.index_of("function");
    table.columns.push_back({"short_function"});
    table.for_each_row = [for_each_row = table.for_each_row, function](const Sink<Row>& take) {
        for_each_row([&](Row row) {
            const std::string signature = plain_text(row[function]);
            const std::string name = short_name(signature);
            row.emplace_back(name == signature ? "" : name);
            take(row);
        });
    };
    return table;
}

} // namespace iogauge::report::html
