#include "command/views/tools/comparison.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/path_kinds.hpp"
#include "command/output/csv.hpp"
#include "command/output/json.hpp"
#include "command/output/text.hpp"
#include "command/views/gaps.hpp"
#include "command/views/mpi.hpp"
#include "command/views/notes.hpp"
#include "command/views/summary.hpp"
#include "core/recording/mounts.hpp"

#include <cmath>
#include <fmt/format.h>
#include <unordered_map>

namespace iogauge::report {
namespace {

using analysis::Job;
using Value = std::optional<uint64_t>; // It is empty if unknown. Times are in nanoseconds.

// The values of one file, one function or the totals, in A and in B.
struct Entry {
    std::string name;
    std::array<std::vector<Value>, 2> sides = {}; // A side is empty if that job lacks the entry.

    [[nodiscard]] Value at(size_t side, size_t measure) const {
        return sides[side].empty() ? Value(0) : sides[side][measure];
    }
    [[nodiscard]] bool differs(size_t measure) const { return at(0, measure) != at(1, measure); }
    [[nodiscard]] std::optional<int64_t> change(size_t measure) const {
        const Value a = at(0, measure);
        const Value b = at(1, measure);
        return a && b ? std::optional(static_cast<int64_t>(*b - *a)) : std::nullopt;
    }
    [[nodiscard]] std::string status() const {
        return sides[0].empty() ? "added" : sides[1].empty() ? "removed" : "changed";
    }
};

// The rows that differ between one table of A and the same table of B.
struct Section {
    std::string kind;
    std::vector<Column> measures =
        {}; // Entries are ordered by their change in the first, then in the second, and so on.
    std::vector<Entry> entries = {};
    size_t rows = 0; // This count includes the rows that do not differ.

    // Rows are matched by the first of the columns `keys` that is known. Rows of one job that match are added up.
    void compare(const std::array<Table, 2>& tables, const std::vector<std::string>& keys,
                 const std::vector<std::string>& names) {
        std::vector<size_t> indices;
        for (const std::string& name : names) {
            const size_t index = tables[0].index_of(name);
            Column column = tables[0].columns[index];
            column.is_measured &= tables[1].columns[index].is_measured;
            if (column.is_measured || (column.type != Type::seconds && column.type != Type::rate)) {
                measures.push_back(column);
                indices.push_back(index);
            }
        }
        const auto key_of = [&](const Row& row) {
            for (const std::string& key : keys)
                if (const Cell& cell = row[tables[0].index_of(key)]; cell.is_known())
                    return cell.text();
            return std::string();
        };
        std::unordered_map<std::string, size_t> places;
        for (const size_t side : {0, 1}) {
            tables[side].for_each_row([&](const Row& row) {
                const auto [place, is_new] = places.try_emplace(key_of(row), entries.size());
                Entry& entry = is_new ? entries.emplace_back(Entry{place->first}) : entries[place->second];
                entry.sides[side].resize(measures.size(), 0);
                for (size_t measure = 0; measure < measures.size(); ++measure) {
                    Value& sum = entry.sides[side][measure];
                    const Value value = comparable(measures[measure], row[indices[measure]]);
                    sum = sum && value ? Value(*sum + *value) : Value();
                }
            });
        }
        rows = entries.size();
    }

    [[nodiscard]] Value comparable(const Column& column, const Cell& cell) const {
        const bool is_too_uncertain =
            cell.certainty == Certainty::lower_bound && (column.bounds != Bounds::written || kind == "folder");
        return column.is_measured && cell.is_known() && !is_too_uncertain ? Value(cell.amount()) : Value();
    }

    // The same calls never take the same time twice, so a time alone must change much to count.
    [[nodiscard]] bool is_noise(const Entry& entry, size_t measure, uint64_t least_time) const {
        const Value a = entry.at(0, measure);
        const Value b = entry.at(1, measure);
        if (measures[measure].type != Type::seconds || !a || !b)
            return a == b || (kind == "folder" && (!a || !b));
        return std::max(*a, *b) - std::min(*a, *b) <= std::max(least_time, std::min(*a, *b) / 2);
    }

    // Drops the entries that differ by no more than noise, and sorts the rest with the largest change first.
    void keep_changes(uint64_t least_time) {
        std::erase_if(entries, [&](const Entry& entry) {
            for (size_t measure = 0; measure < measures.size(); ++measure)
                if (!is_noise(entry, measure, least_time))
                    return false;
            return !entry.sides[0].empty() && !entry.sides[1].empty();
        });
        std::sort(entries.begin(), entries.end(), [&](const Entry& one, const Entry& other) {
            const auto size = [](std::optional<int64_t> change) {
                return std::abs(static_cast<double>(change.value_or(0)));
            };
            for (size_t measure = 0; measure < measures.size(); ++measure)
                if (size(one.change(measure)) != size(other.change(measure)))
                    return size(one.change(measure)) > size(other.change(measure));
            return one.name < other.name;
        });
    }
};

// Only what both jobs measured is compared.
struct Comparison {
    Section totals{"total"};
    Section files{"file"};
    Section functions{"mpi"};
    Section folders{"folder"};
    Section findings{"finding"};
    std::vector<std::string> notes;

    Comparison(const Job& a, const Job& b, const ViewOptions& options) {
        const bool has_io = could_hold_io(a) && could_hold_io(b);
        const bool has_mpi = could_hold_mpi(a) && could_hold_mpi(b);
        if (!a.is_timed() || !b.is_timed())
            notes.emplace_back("the times of calls are not compared, since not both inputs hold them");
        if (has_io && a.holds.sync_time_and_mappings != b.holds.sync_time_and_mappings)
            notes.emplace_back("mapped bytes are not compared, since not both inputs hold them");
        if (!has_io)
            notes.emplace_back("I/O is not compared, since not both inputs hold it");
        if (!has_mpi && !(a.mpi.empty() && b.mpi.empty()))
            notes.emplace_back("MPI calls are not compared, since not both inputs hold them");
        if (has_mpi && analysis::calls_left_out(a.mpi) + analysis::calls_left_out(b.mpi) != 0)
            notes.emplace_back("MPI calls are compared over the whole runs, whatever MPI_Pcontrol left out");
        for (const auto& [side, job] : {std::pair{'A', &a}, {'B', &b}})
            for (const std::vector<std::string>& remarks : {notes_on(*job), job->errors})
                for (const std::string& note : remarks)
                    notes.push_back(fmt::format("{}: {}", side, note));

        std::vector<std::string> names{"elapsed_seconds", "processes"};
        if (has_io)
            names.insert(names.end(), {"bytes_read", "bytes_written", "reads", "writes", "metadata_calls", "syncs",
                                       "read_seconds", "write_seconds", "metadata_seconds", "sync_seconds",
                                       "read_bytes_per_second", "write_bytes_per_second"});
        totals.compare({totals_table(a), totals_table(b)}, {}, names);
        std::vector<std::string> costs{"seconds", "bytes_read", "bytes_written", "reads",
                                       "writes",  "opens",      "bytes_mapped"};
        if (has_io) {
            files.compare({files_view.table(a, options), files_view.table(b, options)}, {"final_path", "path"}, costs);
            costs.back() = "files";
            if (a.holds.operations && b.holds.operations)
                costs.emplace_back("metadata_calls");
            folders.compare({folders_view.table(a, options), folders_view.table(b, options)}, {"path"}, costs);
        }
        if (has_mpi)
            functions.compare({mpi_functions_of_whole_run(a), mpi_functions_of_whole_run(b)}, {"function"},
                              {"seconds", "bytes_sent", "bytes_received", "calls"});
        if (a.is_timed() && b.is_timed() && a.symptoms && b.symptoms)
            findings.compare({findings_view.table(a, {}), findings_view.table(b, {})}, {"kind"}, {"seconds"});

        constexpr uint64_t least_time = 20'000'000;
        const uint64_t run = std::max(a.running_time().value_or(0), b.running_time().value_or(0));
        for (Section* section : {&files, &folders, &functions, &findings})
            section->keep_changes(std::max(least_time, run / 100));
    }
};

// One number of one entry.
struct Change {
    const Section& section;
    const Entry& entry;
    size_t measure;

    [[nodiscard]] const Column& column() const { return section.measures[measure]; }
    [[nodiscard]] Cell side(size_t index) const {
        const Value value = entry.at(index, measure);
        return column().type == Type::seconds ? seconds(value) : Cell(value);
    }
    [[nodiscard]] Cell difference() const {
        const auto change = entry.change(measure);
        return change && column().type == Type::seconds ? static_cast<double>(*change) / ns_per_second : Cell(change);
    }
    [[nodiscard]] std::string difference_text() const {
        const auto change = entry.change(measure);
        if (!change || *change == 0)
            return change ? "=" : "unknown";
        const auto bits = static_cast<uint64_t>(*change);
        return *change > 0 ? "+" + human_text(column(), bits) : "-" + human_text(column(), -bits);
    }
    [[nodiscard]] std::string percent_text() const {
        const auto before = static_cast<double>(entry.at(0, measure).value_or(0));
        const auto change = static_cast<double>(entry.change(measure).value_or(0));
        return before != 0 && change != 0 ? fmt::format("{:+.0f}%", 100 * change / before) : "";
    }
};

void write_totals_text(std::ostream& out, const Section& totals) {
    TextTable text({{"A"}, {"B"}, {"change"}, {""}, {""}});
    for (size_t measure = 0; measure < totals.measures.size(); ++measure) {
        const Change change{totals, totals.entries.front(), measure};
        text.add({human_text(change.column(), change.side(0)), human_text(change.column(), change.side(1)),
                  change.difference_text(), change.percent_text(), change.column().name});
    }
    text.write(out);
}

void write_section_text(std::ostream& out, const Section& section, std::string_view title, size_t top) {
    if (section.rows == 0)
        return;
    out << fmt::format("\n{}: {} of {} differ{}\n", title, human_count(section.entries.size()),
                       human_count(section.rows), section.entries.empty() ? "" : "; B less A");
    if (section.entries.empty())
        return;
    TableOf<Entry> table(section.kind, "");
    for (size_t measure = 0; measure < section.measures.size(); ++measure)
        table.add(section.measures[measure].name, Type::text, "", [&section, measure](const Entry& entry) {
            return Change{section, entry, measure}.difference_text();
        });
    table.add("name", Type::text, "", [](const Entry& entry) {
        return entry.name + (entry.sides[0].empty() ? " (only in B)" : entry.sides[1].empty() ? " (only in A)" : "");
    });
    write_text(out, table.from_each([&]() -> auto& { return section.entries; }), top);
}

// A change in one folder is also one in each folder above it. Those that add nothing to it are left out.
Section without_repeats(Section folders) {
    const auto counts_of = [&](const Entry& entry) {
        std::vector<std::optional<int64_t>> changes;
        for (size_t measure = 0; measure < folders.measures.size(); ++measure)
            if (folders.measures[measure].type != Type::seconds)
                changes.push_back(entry.change(measure));
        return changes;
    };
    std::set<std::pair<std::string, std::vector<std::optional<int64_t>>>> repeated;
    for (const Entry& entry : folders.entries)
        repeated.emplace(analysis::folder_of(entry.name), counts_of(entry));
    folders.rows -= std::erase_if(folders.entries, [&](const Entry& entry) {
        return repeated.contains({entry.name, counts_of(entry)});
    });
    return folders;
}

// docs/guides/compare.md describes these columns.
Table changes_table(const Comparison& comparison) {
    TableOf<Change> table("changes", "");
    table.add("kind", Type::text, "", [](const Change& change) { return change.section.kind; });
    table.add("name", Type::text, "", [](const Change& change) { return change.entry.name; });
    table.add("status", Type::text, "", [](const Change& change) { return change.entry.status(); });
    table.add("measure", Type::text, "", [](const Change& change) { return change.column().name; });
    table.add("a", Type::real, "", [](const Change& change) { return change.side(0); });
    table.add("b", Type::real, "", [](const Change& change) { return change.side(1); });
    table.add("change", Type::real, "", &Change::difference);
    return table.from([&comparison](const Sink<Change>& take) {
        for (const Section* section :
             {&comparison.totals, &comparison.files, &comparison.functions, &comparison.folders, &comparison.findings})
            for (const Entry& entry : section->entries)
                for (size_t measure = 0; measure < section->measures.size(); ++measure)
                    if (entry.differs(measure))
                        take({*section, entry, measure});
    });
}

} // namespace

void map_prefix(Job& job, std::string_view from, std::string_view to) {
    const auto map = [&](std::string& path) {
        const bool is_mapped = recording::is_within(to, from) && recording::is_within(path, to);
        if (const std::string tidy = analysis::without_dots(path); recording::is_within(tidy, from) && !is_mapped)
            path = std::string(to) + tidy.substr(from.size());
    };
    for (std::deque<analysis::FileRow>* rows : {&job.files, &job.unlisted_names}) {
        for (analysis::FileRow& row : *rows) {
            map(row.path);
            map(row.final_path);
            std::ranges::for_each(row.final_paths, map);
        }
    }
}

void write_comparison(std::ostream& out, std::ostream& aside, const Job& a, const Job& b, const ViewOptions& options,
                      Format format) {
    const Comparison comparison(a, b, options);
    if (format == Format::json) {
        const auto input = [](const Job& job) {
            return json_object(
                {{"input", job.directory.string()}, {"origin", job.origin}, {"command", command_line(job)}});
        };
        out << "{\"version\":1,\n\"inputs\":[\n"
            << input(a) << ",\n"
            << input(b) << "\n],\n\"notes\":" << json_texts(comparison.notes);
        write_json_member(out, changes_table(comparison));
        out << "}\n";
    } else if (format == Format::csv) {
        write_csv(out, changes_table(comparison));
        write_notes(aside, comparison.notes);
    } else {
        constexpr size_t longest_command = 100;
        for (const auto& [side, job] : {std::pair{'A', &a}, {'B', &b}})
            out << fmt::format("{}: {} ({})\n", side, for_terminal(job->directory.string()),
                               for_terminal(cut_short(command_line(*job), longest_command)));
        out << '\n';
        write_totals_text(out, comparison.totals);
        write_section_text(out, comparison.findings, "Findings", options.top);
        write_section_text(out, without_repeats(comparison.folders), "Folders", options.top);
        write_section_text(out, comparison.files, "Files", options.top);
        write_section_text(out, comparison.functions, "MPI functions", options.top);
        write_notes(out, comparison.notes);
    }
}

} // namespace iogauge::report
