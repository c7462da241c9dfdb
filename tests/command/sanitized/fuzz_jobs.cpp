// libFuzzer's entry: an input is a database of jobs, which is reported on, or merged into a new one.
#include "command/jobs/database.hpp"
#include "command/jobs/jobs.hpp"
#include "command/output/csv.hpp"
#include "command/output/json.hpp"
#include "command/output/text.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace {

using namespace iogauge;
using jobs::Database;

void report_on(const std::filesystem::path& file, size_t choice) {
    const jobs::Selection selections[] = {{},
                                          {"2000-01-01", "2100-01-01", "", "", "", ""},
                                          {"", "", "root", "dd", "", ""},
                                          {"", "", "", "", "/", "small_writes"}};
    std::ostringstream out;
    for (const report::Table& table : jobs::survey(file, selections[choice % std::size(selections)]).tables) {
        write_text(out, table, 3);
        write_csv(out, table);
        write_json_member(out, table);
    }
}

void merge(const std::filesystem::path& from, const std::filesystem::path& into) {
    std::filesystem::remove(into);
    with_database(into, Database::write, [&](Database& merged) {
        with_database(from, Database::read, [&](Database& other) {
            merged.in_transaction(
                [&] { other.for_each_summary([&](const jobs::Summary& summary) { merged.put(summary, true); }); });
        });
    });
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const size_t choice = std::hash<std::string_view>()(input);
    std::ofstream("fuzzed.db", std::ios::binary) << input;
    try {
        const bool merges = choice % 4 == 0;
        if (merges)
            merge("fuzzed.db", "merged.db");
        report_on(merges ? "merged.db" : "fuzzed.db", choice / 4);
    } catch (const std::runtime_error&) {
        // How a database is refused. Any other exception is a finding.
    }
    return 0;
}
