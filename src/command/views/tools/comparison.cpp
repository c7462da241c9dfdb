#include "command/views/tools/comparison.hpp"

#include "command/analysis/escape.hpp"
#include "command/output/json.hpp"
#include "command/views/summary.hpp"
#include "command/views/tools/gauge.hpp"

#include <cmath>
#include <fmt/format.h>
#include <unordered_map>

namespace iogauge::report {
namespace {

using analysis::Job;
using Value = std::optional<uint64_t>; // empty if unknown; times are in nanoseconds
using Values = std::vector<Value>;

struct Entry {
    std::string_view name;
    std::array<Values, 2> sides; // empty in a job that lacks it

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

struct Section {
    std::string kind;
    std::vector<std::string> measures; // by weight, for the order of the entries
    std::vector<Entry> entries = {};
    std::unordered_map<std::string_view, size_t> places = {};

    void add(size_t side, std::string_view name, Values values) {
        const auto [place, is_new] = places.try_emplace(name, entries.size());
        if (is_new)
            entries.push_back({name, {}});
        entries[place->second].sides[side] = std::move(values);
    }

    // The largest first.
    void keep_changes() {
        std::erase_if(entries, [](const Entry& entry) { return entry.sides[0] == entry.sides[1]; });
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

bool is_time(std::string_view measure) {
    return measure.ends_with("seconds");
}

// Only what both jobs measured is compared.
class Comparison {
public:
    Section totals{"total", {}};
    Section files{"file", {"seconds", "bytes_read", "bytes_written", "reads", "writes", "opens", "bytes_mapped"}};
    Section functions{"mpi", {"seconds", "bytes_sent", "bytes_received", "calls"}};
    std::vector<std::string> notes;

    Comparison(const Job& a, const Job& b, const FilesOptions& options)
        : timed_(a.is_timed() && b.is_timed()), has_io_(could_hold_io(a) && could_hold_io(b)),
          has_mpi_(could_hold_mpi(a) && could_hold_mpi(b)),
          has_mappings_(a.knows_sync_time_and_mappings && b.knows_sync_time_and_mappings) {
        if (!timed_) {
            notes.emplace_back("the times of calls are not compared, since not both inputs hold them");
            files.measures.erase(files.measures.begin());
            functions.measures.erase(functions.measures.begin());
        }
        if (has_io_ && a.knows_sync_time_and_mappings != b.knows_sync_time_and_mappings)
            notes.emplace_back("mapped bytes are not compared, since not both inputs hold them");
        if (!has_io_)
            notes.emplace_back("I/O is not compared, since not both inputs hold it");
        if (!has_mpi_ && !(a.mpi.empty() && b.mpi.empty()))
            notes.emplace_back("MPI calls are not compared, since not both inputs hold them");
        add(0, a, options);
        add(1, b, options);
        files.keep_changes();
        functions.keep_changes();
    }

private:
    [[nodiscard]] Values with_time(uint64_t time, Values values) const {
        if (timed_)
            values.insert(values.begin(), time);
        return values;
    }

    void add(size_t side, const Job& job, const FilesOptions& options) {
        for (const std::vector<std::string>& remarks : {notes_on(job), job.errors})
            for (const std::string& note : remarks)
                notes.push_back(fmt::format("{}: {}", "AB"[side], note));
        add_totals(side, job);
        for (const analysis::FileRow& row : job.files) {
            const analysis::Cost& cost = row.cost;
            const auto moved = [&](uint64_t count) { return cost.maybe_io_uring ? Value() : Value(count); };
            if (has_io_ && options.selects(row))
                files.add(side, row.path,
                          with_time(cost.time, {moved(cost.bytes[reading]), moved(cost.bytes[writing]),
                                                moved(cost.calls[reading]), moved(cost.calls[writing]), cost.opens,
                                                has_mappings_ ? Value(cost.mapped_bytes) : Value()}));
        }
        const auto bytes = [&](const analysis::MpiFunctionRow& row, Direction direction) {
            return !job.lacks_bytes_of(row.function->kind) ? Value(row.bytes[direction].sum) : Value();
        };
        if (has_mpi_)
            for (const analysis::MpiFunctionRow& row : analysis::functions_over_ranks(job.mpi))
                functions.add(side, row.function->name,
                              with_time(row.time.sum, {bytes(row, writing), bytes(row, reading), row.calls.sum}));
    }

    void add_totals(size_t side, const Job& job) {
        totals.measures = {"elapsed_seconds", "processes"};
        if (has_io_)
            totals.measures.insert(totals.measures.end(),
                                   {"bytes_read", "bytes_written", "reads", "writes", "metadata_calls", "syncs"});
        if (has_io_ && timed_)
            totals.measures.insert(totals.measures.end(),
                                   {"read_seconds", "write_seconds", "metadata_seconds", "sync_seconds"});
        Values values;
        for (const std::string& measure : totals.measures) {
            const auto value = Gauge(measure).read(job, {}).value;
            const long double factor = is_time(measure) ? ns_per_second : 1;
            values.push_back(value ? Value(static_cast<uint64_t>(std::round(*value * factor))) : Value());
        }
        totals.add(side, "", std::move(values));
    }

    bool timed_;
    bool has_io_;
    bool has_mpi_;
    bool has_mappings_;
};

std::string shown(std::string_view measure, Value value) {
    if (!value)
        return "unknown";
    return is_time(measure)               ? human_time(*value)
           : measure.starts_with("bytes") ? human_bytes(*value)
                                          : human_count(*value);
}

std::string shown_change(const Entry& entry, size_t measure, std::string_view name) {
    const auto change = entry.change(measure);
    if (!change || *change == 0)
        return change ? "=" : "unknown";
    const auto bits = static_cast<uint64_t>(*change);
    return *change > 0 ? "+" + shown(name, bits) : "-" + shown(name, -bits);
}

void write_totals_text(std::ostream& out, const Section& totals) {
    const Entry& entry = totals.entries.front();
    std::vector<std::vector<std::string>> rows{{"A", "B", "change", "", ""}};
    for (size_t measure = 0; measure < totals.measures.size(); ++measure) {
        const std::string& name = totals.measures[measure];
        const auto before = static_cast<double>(entry.at(0, measure).value_or(0));
        const auto change = static_cast<double>(entry.change(measure).value_or(0));
        rows.push_back({shown(name, entry.at(0, measure)), shown(name, entry.at(1, measure)),
                        shown_change(entry, measure, name),
                        before != 0 && change != 0 ? fmt::format("{:+.0f}%", 100 * change / before) : "", name});
    }
    write_aligned(out, rows);
}

void write_section_text(std::ostream& out, const Section& section, std::string_view title, size_t top) {
    if (section.places.empty())
        return;
    out << fmt::format("\n{}: {} of {} differ{}\n", title, human_count(section.entries.size()),
                       human_count(section.places.size()), section.entries.empty() ? "" : "; B less A");
    if (section.entries.empty())
        return;
    const size_t listed = top == 0 ? section.entries.size() : std::min(top, section.entries.size());
    std::vector<std::vector<std::string>> rows{section.measures};
    rows.front().emplace_back("name");
    for (const Entry& entry : std::span(section.entries).first(listed)) {
        std::vector<std::string>& row = rows.emplace_back();
        for (size_t measure = 0; measure < section.measures.size(); ++measure)
            row.push_back(shown_change(entry, measure, section.measures[measure]));
        row.push_back(for_terminal(entry.name) + (entry.sides[0].empty()   ? " (only in B)"
                                                  : entry.sides[1].empty() ? " (only in A)"
                                                                           : ""));
    }
    write_aligned(out, rows);
    if (listed < section.entries.size())
        out << "  (" << human_count(section.entries.size() - listed) << " more; --top 0 shows all)\n";
}

void write_rows(TableWriter& table, const Section& section) {
    for (const Entry& entry : section.entries) {
        for (size_t measure = 0; measure < section.measures.size(); ++measure) {
            if (!entry.differs(measure))
                continue;
            const bool in_seconds = is_time(section.measures[measure]);
            const auto cell = [&](Value value) {
                return !value ? Cell{Unknown{}} : in_seconds ? Cell{Seconds{*value}} : Cell{*value};
            };
            const auto change = entry.change(measure);
            table.row({section.kind, std::string(entry.name), entry.status(), section.measures[measure],
                       cell(entry.at(0, measure)), cell(entry.at(1, measure)),
                       !change      ? Cell{Unknown{}}
                       : in_seconds ? Cell{static_cast<double>(*change) / ns_per_second}
                                    : Cell{*change}});
        }
    }
}

void write_changes(std::ostream& out, const Comparison& comparison, Format format) {
    TableWriter table(out, format, {"kind", "name", "status", "measure", "a", "b", "change"});
    for (const Section* section : {&comparison.totals, &comparison.files, &comparison.functions})
        write_rows(table, *section);
    table.finish();
}

} // namespace

void write_comparison(std::ostream& out, std::ostream& aside, const Job& a, const Job& b, const FilesOptions& options,
                      Format format) {
    const Comparison comparison(a, b, options);
    if (format == Format::json) {
        out << "{\"version\":1,\n\"inputs\":";
        TableWriter inputs(out, format, {"input", "origin", "command"});
        for (const Job* job : {&a, &b})
            inputs.row({job->directory.string(), job->origin, command_line(*job)});
        inputs.finish();
        out << ",\n\"notes\":" << json_texts(comparison.notes) << ",\n\"changes\":";
        write_changes(out, comparison, format);
        out << "}\n";
        return;
    }
    if (format == Format::csv) {
        write_changes(out, comparison, format);
    } else {
        constexpr size_t longest_command = 100;
        for (const auto& [side, job] : {std::pair{'A', &a}, {'B', &b}})
            out << fmt::format("{}: {} ({})\n", side, for_terminal(job->directory.string()),
                               for_terminal(command_line(*job).substr(0, longest_command)));
        out << '\n';
        write_totals_text(out, comparison.totals);
        write_section_text(out, comparison.files, "Files", options.top);
        write_section_text(out, comparison.functions, "MPI functions", options.top);
    }
    for (const std::string& note : comparison.notes)
        (format == Format::csv ? aside : out) << "note: " << for_terminal(note) << '\n';
}

} // namespace iogauge::report
