#include "command/cli/shared_options.hpp"

#include "command/views/view.hpp"
#include "core/base/memory_limits.hpp"

namespace iogauge::cli {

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

} // namespace iogauge::cli
