#include "command/analysis/escape.hpp"
#include "command/cli/commands.hpp"
#include "core/base/memory_limits.hpp"
#include "core/base/text.hpp"
#include "generated_parts.hpp"

#include <CLI/CLI.hpp>
#include <iostream>

namespace iogauge::cli {
namespace {

constexpr const char* overview = R"(Counts what a program's I/O and MPI calls did and cost.

  iogauge run -o results -- ./app input.dat
  iogauge report results --view files
)";

constexpr const char* input_help = "A recording's directory, or a Darshan, CLOG2 or tlog file";

constexpr const char* run_notes =
    R"(The exit status is COMMAND's. For a parallel job: mpirun -n 4096 iogauge run -o DIR -- ./app

--trap also sees static programs, Go programs and raw system calls, but makes each I/O call tens of microseconds
slower. The filter that it installs cannot be removed, so if the tracer dies, the kernel kills the program and its
descendants rather than let their calls fail. They cannot be debugged meanwhile, and unless you are root, setuid
programs among them gain no privileges. A signal that the program ignores can cut a long blocking write short.)";

constexpr const char* attach_notes =
    R"(Ends at Ctrl-C, after --duration, or with the process. Every system call of the process is slower meanwhile.
Afterwards it runs on as before, even if iogauge is killed. Attaching can cut a long blocking write short.)";

template <class Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Value& value,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& choice : choices)
        names.push_back(choice.first);
    const auto choose = [&value, choices](const std::string& chosen) {
        for (const auto& choice : choices)
            if (choice.first == chosen)
                value = choice.second;
    };
    return app.add_option_function<std::string>(name, choose, help)->check(CLI::IsMember(names))->type_name("");
}

CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& help) {
    return app.add_option(name, help)
        ->each([&values](const std::string& value) { values.push_back(value); })
        ->take_all();
}

void declare_filters(CLI::App& app, report::ViewOptions& files) {
    add_repeated(app, "--include", files.include, "Only files that match; may be repeated")->type_name("GLOB");
    add_repeated(app, "--exclude", files.exclude, "No files that match; may be repeated")->type_name("GLOB");
}

void declare_recording(CLI::App& app, RecordOptions& options) {
    app.add_option("-o,--output", options.directory,
                   "A directory that holds no recording yet (default: ./iogauge-NAME-DATE-PID)")
        ->envname("IOGAUGE_OUTPUT")
        ->type_name("DIR");
    app.add_flag("-q,--quiet", options.quiet, "Print no summary")->envname("IOGAUGE_QUIET");
    app.add_flag("--no-pack", options.unpacked, "Leave a file for each process, not one for each node")
        ->envname("IOGAUGE_NO_PACK");
    std::vector<std::pair<std::string, Level>> levels;
    levels.reserve(level_names.size());
    for (const std::string_view name : level_names)
        levels.emplace_back(name, static_cast<Level>(levels.size()));
    add_choice(app, "--level", options.level, levels, "What to measure (default: time)")->envname("IOGAUGE_LEVEL");
    app.add_option("--max-files", options.file_limit, "Names kept for each process; later files share one row")
        ->envname("IOGAUGE_MAX_FILES")
        ->capture_default_str()
        ->type_name("N");
    const auto set_budget = [&options](const std::string& text) {
        options.memory_budget = parse_memory_size(text).value_or(0);
        if (options.memory_budget == 0)
            throw CLI::ValidationError("--max-memory", "'" + text + "' is not a size such as 512M or 2G");
    };
    app.add_option_function<std::string>("--max-memory", set_budget,
                                         "What the job's recordings may hold on a node, as in 512M (default: 5%)")
        ->envname("IOGAUGE_MAX_MEMORY")
        ->type_name("SIZE");
    app.add_option("--trace-limit", options.trace_mib, "Each process's trace stops at this size; its counters go on")
        ->envname("IOGAUGE_TRACE_LIMIT")
        ->check(CLI::Range(1U, runtime::most_trace_mib).description(""))
        ->capture_default_str()
        ->type_name("MIB");
    app.add_flag("--stacks{" + std::to_string(runtime::default_stack_depth) + "}", options.stack_depth,
                 "Attribute calls to their stacks, of N frames with --stacks=N")
        ->envname("IOGAUGE_STACKS")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->check(CLI::Range(0U, runtime::deepest_stack).description(""));
}

CLI::App* declare_run(CLI::App& app, RunOptions& options) {
    CLI::App* command =
        app.add_subcommand("run", "Measure a command and its children: iogauge run [OPTIONS] -- COMMAND...");
    declare_recording(*command, options.record);
    command->add_flag("--trap", options.trap, "Trap system calls instead of replacing functions")
        ->envname("IOGAUGE_TRAP");
    add_choice(*command, "--stage", options.staging,
               {{"auto", Staging::automatic}, {"always", Staging::always}, {"never", Staging::never}},
               "Record in this node's memory and copy to DIR (default: auto, on a network file system)")
        ->envname("IOGAUGE_STAGE");
    command->add_option("--stage-interval", options.copy_seconds, "Seconds between those copies")
        ->envname("IOGAUGE_STAGE_INTERVAL")
        ->check(CLI::Range(0.01, 1e6).description(""))
        ->capture_default_str()
        ->type_name("S");
    return command->prefix_command()->footer(run_notes);
}

CLI::App* declare_attach(CLI::App& app, AttachOptions& options) {
    CLI::App* command = app.add_subcommand("attach", "Measure a running process, and the children that it starts");
    command->add_option("PID", options.pid)->required()->check(CLI::Range(1, INT_MAX).description(""));
    declare_recording(*command, options.record);
    command->add_option("--duration", options.seconds, "Stop after this many seconds")
        ->check(CLI::Range(1e-6, 1e9).description(""))
        ->type_name("S");
    command->add_flag("--serve", options.serve)->group(""); // for the PAPI component
    return command->footer(attach_notes);
}

CLI::App* declare_report(CLI::App& app, ReportOptions& options) {
    using report::Format;
    CLI::App* command = app.add_subcommand("report", "Show a recording, finished or not");
    command->add_option("INPUT", options.input, input_help)->required();
    std::vector<std::pair<std::string, const report::View*>> views;
    views.reserve(report::all_views.size());
    for (const report::View* view : report::all_views)
        views.emplace_back(view->name, view);
    add_choice(*command, "--view", options.view, views, "What to show (default: summary)");
    add_choice(*command, "--format", options.format,
               {{"text", Format::text},
                {"csv", Format::csv},
                {"json", Format::json},
                {"html", Format::html},
                {"darshan-text", Format::darshan_text},
                {"folded", Format::folded}},
               "How to show it (default: text)");
    command->add_option("-o,--output", options.output, "Write here instead of to standard output")->type_name("FILE");
    command->add_flag("--per-rank", options.files.per_rank, "Keep processes apart");
    declare_filters(*command, options.files);
    add_repeated(*command, "--fail-if", options.budgets,
                 "Exit with status 3 if it holds, as in 'POSIX_OPENS>1000'; may be repeated")
        ->type_name("CONDITION");
    command->add_flag("--counters", options.files.counters, "Add Darshan's counters to the files in CSV and JSON");
    command
        ->add_option("--top", options.top,
                     "Files, ranks or pairs to list in text; 0 for all (default: 20, in the summary 5)")
        ->type_name("N");
    return command;
}

CLI::App* declare_diff(CLI::App& app, DiffOptions& options) {
    using report::Format;
    CLI::App* command = app.add_subcommand("diff", "Show what changed between two runs, by file and by MPI function");
    command->add_option("A", options.a, input_help)->required();
    command->add_option("B", options.b, "The later one")->required();
    add_choice(*command, "--format", options.format,
               {{"text", Format::text}, {"csv", Format::csv}, {"json", Format::json}},
               "How to show it (default: text)");
    command->add_option("-o,--output", options.output, "Write here instead of to standard output")->type_name("FILE");
    declare_filters(*command, options.files);
    options.files.top = 20;
    command->add_option("--top", options.files.top, "Files or functions to list in text; 0 for all")
        ->capture_default_str()
        ->type_name("N");
    return command;
}

CLI::App* declare_top(CLI::App& app, TopOptions& options) {
    CLI::App* command = app.add_subcommand("top", "Watch a running job: rates, busiest files and current MPI calls");
    command->add_option("JOB", options.target, "Its recording's directory, or the id of one of its processes")
        ->required();
    command->add_option("--interval", options.seconds, "Seconds between readings")
        ->check(CLI::Range(0.01, 1e6).description(""))
        ->capture_default_str()
        ->type_name("S");
    return command;
}

CLI::App* declare_export(CLI::App& app, ExportOptions& options) {
    using enum ExportFormat;
    CLI::App* command = app.add_subcommand("export", "Write a recording, or another tool's file, for a viewer");
    command->add_option("INPUT", options.input, input_help)->required();
    add_choice(*command, "--to", options.format,
               {{"darshan", darshan},
                {"clog2", clog2},
                {"tlog", tlog},
                {"tlog-classic", classic_tlog},
                {"otf2", otf2},
                {"perfetto", perfetto}},
               "The format; all but darshan need a trace")
        ->required();
    command->add_option("-o,--output", options.output, "The file to write")->required()->type_name("FILE");
    command->add_flag("--arrows-to-receive-start", options.arrows_to_receive_start,
                      "End each arrow where its receive began, not where it completed");
    return command;
}

CLI::App* declare_collect(CLI::App& app, CollectOptions& options) {
    CLI::App* command =
        app.add_subcommand("collect", "Pack what a job recorded on this node into one file, and clean up");
    command->add_option("-o,--output", options.directory, "The job's directory, the same on every node")
        ->required()
        ->type_name("DIR");
    command->add_option("--job", options.job, "The job's id (default: the scheduler's)")->type_name("ID");
    command->add_option("--uid", options.user, "For root: the job's user, whom it becomes first")
        ->envname("SLURM_JOB_UID")
        ->type_name("UID");
    return command;
}

// The command's words are taken straight from argv, so that no parser can alter them.
std::vector<std::string> command_words(const CLI::App& run_command, std::span<char*> before, std::span<char*> after) {
    const std::vector<std::string> unparsed = run_command.remaining();
    if (!unparsed.empty() && unparsed.front().starts_with('-'))
        throw CLI::ExtrasError({unparsed.front()});
    // Without a leading "--", the command starts at the first word that is no option, and may hold a "--" of its own.
    char** first =
        unparsed.empty() ? after.data() + (after.empty() ? 0 : 1) : before.data() + before.size() - unparsed.size();
    if (!unparsed.empty() && std::string_view(first[-1]) == "--stacks" && parse_count(*first))
        throw CLI::ValidationError("--stacks",
                                   "give the depth with an equals sign, as in --stacks=" + unparsed.front());
    return {first, after.data() + after.size()};
}

int dispatch(std::span<char*> words) {
    RunOptions run_options;
    AttachOptions attach_options;
    ReportOptions report_options;
    DiffOptions diff_options;
    TopOptions top_options;
    ExportOptions export_options;
    CollectOptions collect_options;
    std::string pattern;

    CLI::App app(overview, "iogauge");
    app.set_version_flag("--version", "iogauge " IOGAUGE_VERSION "\n" IOGAUGE_PARTS);
    app.require_subcommand(0, 1);
    const CLI::App* run_command = declare_run(app, run_options);
    const CLI::App* attach_command = declare_attach(app, attach_options);
    const CLI::App* report_command = declare_report(app, report_options);
    const CLI::App* diff_command = declare_diff(app, diff_options);
    const CLI::App* top_command = declare_top(app, top_options);
    const CLI::App* export_command = declare_export(app, export_options);
    const CLI::App* collect_command = declare_collect(app, collect_options);
    CLI::App* events_command = app.add_subcommand("events", "List the PAPI events");
    events_command->add_option("PATTERN", pattern, "Part of a name, or a glob");

    const bool is_run = words.size() > 1 && std::string_view(words[1]) == "run";
    const auto is_separator = [&](std::string_view word) { return is_run && word == "--"; };
    const size_t own_words = std::find_if(words.begin(), words.end(), is_separator) - words.begin();
    try {
        app.parse(static_cast<int>(own_words), words.data());
        if (*run_command) {
            run_options.command = command_words(*run_command, words.first(own_words), words.subspan(own_words));
            // The parser puts a variable's value among the results, but not in the order of the words.
            const auto& typed = run_command->parse_order();
            run_options.record.is_directory_from_variable =
                std::ranges::find(typed, run_command->get_option("--output")) == typed.end();
            if (run_options.command.empty())
                throw CLI::RequiredError("a command to run, as in `iogauge run -- ./app`,");
        }
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0)
            return app.exit(error);
        complain(std::string(error.what()) + "; see --help");
        return usage_error;
    }

    if (*run_command)
        return run(run_options);
    if (*attach_command)
        return attach(attach_options);
    if (*report_command)
        return report(report_options);
    if (*diff_command)
        return diff(diff_options);
    if (*top_command)
        return top(top_options);
    if (*export_command)
        return export_input(export_options);
    if (*collect_command)
        return collect(collect_options);
    if (*events_command)
        return list_events(pattern);
    std::cerr << app.help();
    return usage_error;
}

} // namespace

void complain(std::string_view message) {
    std::cerr << "iogauge: " + for_terminal(message) + "\n";
}

} // namespace iogauge::cli

int main(int argc, char** argv) {
    try {
        return iogauge::cli::dispatch({argv, static_cast<size_t>(argc)});
    } catch (const std::exception& error) {
        iogauge::cli::complain(error.what());
        return 1;
    }
}
