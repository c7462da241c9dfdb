// A view is what `--view` chooses: a table that every output can write. docs/internals/views.md says how to add one.
#pragma once

#include "command/analysis/job.hpp"
#include "command/output/table.hpp"
#include "generated_views.hpp"

#include <ostream>

namespace iogauge::report {

enum class Format : uint8_t { text, csv, json, darshan_text, html, folded };

struct ViewOptions {
    std::vector<std::string> include = {};
    std::vector<std::string> exclude = {};
    bool per_rank = false;
    bool counters = false; // Adds Darshan's counters to the files as further columns.
    size_t top = 0;        // Limits the rows of text, unless it is 0.
    bool per_file_system = false;
    bool steps = false;    // Adds the processes that wrote and read each file.
    std::string sort = {}; // a column of the view's table, or empty for its own order
    bool reversed = false;

    [[nodiscard]] bool is_filtered() const { return !include.empty() || !exclude.empty(); }
    // A pattern matches a path if it matches that or a folder above it, with or without its `..` resolved.
    [[nodiscard]] bool selects(std::string_view path) const;
    // A renamed file is matched by each of its names.
    [[nodiscard]] bool selects(const analysis::FileRow& row) const;
    [[nodiscard]] ViewOptions unfiltered() const;

    // The table in the order that was asked for, if it has that column.
    [[nodiscard]] Table sorted(const Table& table) const;
    // The same, with only the picked columns and the one that it is sorted by.
    [[nodiscard]] Table for_text(const Table& table, std::vector<Pick> picks) const;
};

struct View {
    const char* name;
    // The columns must depend on the options alone, since the reference is made from an empty job.
    Table (*table)(const analysis::Job&, const ViewOptions&);

    // The other members are optional. This one lists the tables for JSON, if they are not just the one above.
    std::vector<Table> (*tables)(const analysis::Job&, const ViewOptions&) = nullptr;
    // Asks for the parts of a job that are loaded only on request.
    void (*request)(analysis::LoadOptions&, Format) = nullptr;
    // Lays out the text, which otherwise is the plain table.
    void (*write_text)(std::ostream&, const analysis::Job&, const ViewOptions&) = nullptr;
    // Says that the HTML page has a layout for this view. Otherwise the page shows the plain table.
    bool has_page_layout = false;

    [[nodiscard]] std::vector<Table> json_tables(const analysis::Job& job, const ViewOptions& options) const {
        return tables ? tables(job, options) : std::vector{table(job, options)};
    }
};

// Each NAME.cpp that meson.build lists as a view defines NAME_view.
#define IOGAUGE_DECLARE_VIEW(name) extern const View name##_view;
IOGAUGE_VIEWS(IOGAUGE_DECLARE_VIEW)
#define IOGAUGE_VIEW_ADDRESS(name) &name##_view,
inline constexpr std::array all_views{IOGAUGE_VIEWS(IOGAUGE_VIEW_ADDRESS)};

} // namespace iogauge::report
