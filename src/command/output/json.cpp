#include "command/output/json.hpp"

#include "command/analysis/escape.hpp"
#include "core/base/clock.hpp"

#include <nlohmann/json.hpp>

namespace iogauge::report {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
    Json operator()(std::monostate) const { return nullptr; }
    Json operator()(Seconds time) const { return static_cast<double>(time.ns) / ns_per_second; }
    Json operator()(const std::string& text) const { return as_utf8(text); }
    Json operator()(auto number) const { return number; }
};

} // namespace

std::string json_object(const JsonFields& fields) {
    Json::object_t object;
    object.reserve(fields.size());
    for (const auto& [name, value] : fields)
        object.emplace_back(name, std::visit(ToJson(), value));
    return Json(std::move(object)).dump(-1, ' ', true);
}

std::string json_texts(const std::vector<std::string>& texts) {
    auto array = Json::array();
    for (const std::string& text : texts)
        array.push_back(as_utf8(text));
    return array.dump(-1, ' ', true);
}

void write_json_member(std::ostream& out, const Table& table) {
    out << ",\n\"" << table.name << (table.is_object ? "\":" : "\":[");
    const char* separator = "\n";
    table.for_each_row([&](const Row& row) {
        JsonFields fields;
        fields.reserve(row.size());
        for (size_t index = 0; index < row.size(); ++index)
            if (const Column& column = table.columns[index]; !column.is_label)
                fields.emplace_back(column.name, column.writes(row[index]) ? row[index].value : Cell::Value());
        out << std::exchange(separator, ",\n") << json_object(fields);
    });
    out << (table.is_object ? "" : "\n]");
}

} // namespace iogauge::report
