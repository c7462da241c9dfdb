#include "command/cli/output_file.hpp"
#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/formats/calls.hpp"
#include "command/formats/clog2/clog2.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/formats/otf2/otf2.hpp"
#include "command/formats/perfetto/perfetto.hpp"
#include "command/formats/tlog/tlog.hpp"
#include "command/load/input.hpp"
#include "command/output/csv.hpp"
#include "command/views/notes.hpp"

#include <fmt/format.h>
#include <set>
#include <unistd.h>

namespace iogauge::cli {
namespace {

enum class ExportFormat : uint8_t { darshan, clog2, tlog, classic_tlog, otf2, perfetto, csv };

struct ExportOptions {
    std::string input;
    std::string output;
    std::optional<ExportFormat> chosen_format;
    bool arrows_to_receive_start = false;
};

using formats::Losses;

Losses write_trace(std::ostream& out, const analysis::Trace& trace, ExportFormat format) {
    if (format == ExportFormat::clog2)
        return formats::write_clog2(out, trace);
    if (format == ExportFormat::perfetto)
        return formats::write_perfetto(out, trace);
    if (format == ExportFormat::csv) {
        report::write_csv(out, formats::calls_table(trace));
        return {};
    }
    using enum formats::TlogLayout;
    return formats::write_tlog(out, trace, format == ExportFormat::classic_tlog ? classic : later);
}

ExportFormat format_of(const ExportOptions& options) {
    using enum ExportFormat;
    if (options.chosen_format)
        return *options.chosen_format;
    for (const auto& [extension, format] : {std::pair{"darshan", darshan},
                                            {"clog2", clog2},
                                            {"tlog", tlog},
                                            {"otf2", otf2},
                                            {"json", perfetto},
                                            {"csv", csv}})
        if (has_extension(options.output, extension))
            return format;
    throw UsageError(fmt::format("the name '{}' does not tell the format; give --to, and see iogauge export --help",
                                 options.output));
}

void check_standard_output(ExportFormat format) {
    if (format == ExportFormat::otf2)
        throw UsageError("OTF2 is several files, so it cannot go to standard output; name a file with -o");
    if (format != ExportFormat::perfetto && format != ExportFormat::csv && isatty(STDOUT_FILENO))
        throw UsageError("will not write a binary format to a terminal; redirect it, or name a file with -o");
}

int export_input(const ExportOptions& options) {
    const ExportFormat format = format_of(options);
    if (OutputFile::is_standard_output(options.output))
        check_standard_output(format);
    const auto trace = formats::open_trace(options.input, {.arrows_to_receive_start = options.arrows_to_receive_start,
                                                           .helpers_as_rank_0 = format == ExportFormat::darshan});
    const bool is_recording = formats::is_recording(options.input);
    if (!trace && format != ExportFormat::darshan)
        throw std::runtime_error(fmt::format("'{}' holds no trace; {}", options.input,
                                             is_recording ? "record with --level log"
                                                          : "Darshan keeps one (DXT) only with DXT_ENABLE_IO_TRACE=1"));

    std::vector<std::string> notes = trace ? trace->notes : std::vector<std::string>{};
    std::vector<std::string> errors = trace ? trace->errors : std::vector<std::string>{};
    if (options.arrows_to_receive_start && !is_recording)
        notes.emplace_back("--arrows-to-receive-start has no effect: only a recording says when receives began");
    Losses losses;
    if (format == ExportFormat::otf2) {
        losses = formats::write_otf2(options.output, *trace);
    } else {
        const bool seeks = format == ExportFormat::darshan || format == ExportFormat::clog2;
        OutputFile file(options.output, {options.input}, seeks ? OutputFile::seeking : OutputFile::in_order);
        if (format == ExportFormat::darshan) {
            const analysis::Job job = formats::load_job(options.input, formats::for_darshan());
            errors = job.errors;
            if (job.is_empty())
                throw std::runtime_error(job.why_empty());
            // A log without records would state that there was no I/O.
            if (job.level == Level::none || !job.holds.file_counters)
                throw std::runtime_error(
                    fmt::format("'{}' holds no I/O counters, which a Darshan log needs", options.input));
            const std::vector<std::string> on_counters = report::notes_on(job);
            notes.insert(notes.end(), on_counters.begin(), on_counters.end());
            losses = formats::write_darshan(file.stream(), job, trace.get());
        } else {
            losses = write_trace(file.stream(), *trace, format);
        }
        file.finish();
    }

    notes.insert(notes.end(), losses.begin(), losses.end());
    std::set<std::string> said;
    for (const std::string& note : notes)
        if (said.insert(note).second)
            complain("note: " + note);
    for (const std::string& error : errors)
        complain(error);
    return errors.empty() ? 0 : 1;
}

} // namespace

Subcommand add_export(CLI::App& app) {
    const auto options = std::make_shared<ExportOptions>();
    using enum ExportFormat;
    CLI::App* command = app.add_subcommand("export", "Write a recording, or another tool's file, for a viewer");
    command->add_option("INPUT", options->input, input_help)->required();
    add_choice<ExportFormat>(
        *command, "--to", options->chosen_format,
        {{"darshan", darshan},
         {"clog2", clog2},
         {"tlog", tlog},
         {"tlog-classic", classic_tlog},
         {"otf2", otf2},
         {"perfetto", perfetto},
         {"csv", csv}},
        "The format; all but darshan need a trace. It may be left out if FILE ends in .darshan, .clog2, .tlog, "
        ".otf2, .csv, or .json for perfetto")
        ->type_name("FORMAT");
    command->add_option("-o,--output", options->output, "The file to write; - is standard output")
        ->required()
        ->type_name("FILE");
    add_switch(*command, "--arrows-to-receive-start", options->arrows_to_receive_start,
               "End each arrow where its receive began, not where it completed");
    return {command, [options] { return export_input(*options); }};
}

} // namespace iogauge::cli
