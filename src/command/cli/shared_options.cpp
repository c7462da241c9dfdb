#include "command/cli/shared_options.hpp"

#include "command/views/view.hpp"
#include "core/base/typed_text.hpp"

#include <filesystem>

namespace iogauge::cli {
namespace {

using report::Format;

constexpr std::pair<std::string_view, Format> format_names[] = {{"text", Format::text},
                                                                {"csv", Format::csv},
                                                                {"json", Format::json},
                                                                {"html", Format::html},
                                                                {"darshan-text", Format::darshan_text},
                                                                {"folded", Format::folded}};

std::string without_wildcards(const std::string& path) {
    std::string pattern;
    for (const char letter : path)
        pattern += std::string_view("*?[\\").find(letter) != std::string_view::npos ? std::string{'\\', letter}
                                                                                    : std::string{letter};
    return pattern;
}

// Recordings have absolute names, in which the working directory has its links resolved. So a pattern that starts with
// a dot or two stands for where it leads from here, and an absolute one does so besides itself.
void add_real_path(std::vector<std::string>& patterns, const std::string& pattern) {
    namespace fs = std::filesystem;
    const fs::path path(pattern);
    if (path.empty() || (path.is_relative() && *path.begin() != "." && *path.begin() != ".."))
        return;
    std::error_code error;
    fs::path existing;
    auto part = path.begin();
    for (; part != path.end() && fs::exists(existing / *part, error); ++part)
        existing /= *part;
    // A report is often made elsewhere than the run, where ./out can only mean any folder of that name.
    const bool is_elsewhere = existing == "." && part != path.end();
    fs::path real = without_wildcards(fs::canonical(existing, error));
    for (; part != path.end(); ++part)
        real /= *part;
    if (error || is_elsewhere || real == pattern)
        return;
    if (path.is_relative())
        std::erase(patterns, pattern);
    patterns.push_back(real);
}

} // namespace

void declare_filters(CLI::App& app, report::ViewOptions& files) {
    const auto add = [&](const char* name, std::vector<std::string>& patterns, const char* help) {
        add_repeated(app, name, patterns, help)->type_name("GLOB")->each([&patterns](const std::string& pattern) {
            add_real_path(patterns, pattern);
        });
    };
    add("--include", files.include, "Only files that match, or lie in a folder that does; may be repeated");
    add("--exclude", files.exclude, "No such files; may be repeated");
}

void declare_recording(CLI::App& app, RecordOptions& options) {
    add_output_directory(app, options.directory,
                         "A directory that holds no recording yet (default: ./iogauge-NAME-DATE-PID)")
        ->envname(variables::output.name);
    add_value(app, "-q,--quiet", variables::quiet, setter_of(options.quiet), "Print no summary");
    add_value(app, "--level", variables::level, setter_of(options.level), "What to measure")->type_name("LEVEL");
    add_value(app, "--stacks", variables::stacks, setter_of(options.stack_depth),
              "Attribute calls to source lines, with stacks of " + std::to_string(default_stack_depth) +
                  " frames, or of N");
    add_value(app, "--trace-limit", variables::trace_limit, setter_of(options.trace_limit),
              "Each process's trace stops at this size, as in 200M or 2G; its counters go on");
    add_value(app, "--max-files", variables::max_files, setter_of(options.file_limit),
              "Names kept for each process, as in 500 or 10K; later files share one row");
    add_value(app, "--max-memory", variables::max_memory, setter_of(options.memory_budget),
              "What the job's recordings may hold on a node, as in 512M (default: 5% of its memory)");
    add_value(app, "--no-pack", variables::no_pack, setter_of(options.unpacked),
              "Leave a file for each process, not one for each node");
}

bool has_extension(const std::string& file, std::string_view extension) {
    const size_t dot = file.rfind('.');
    return dot != std::string::npos && is_same_word(file.substr(dot + 1), extension);
}

Format Destination::format() const {
    if (chosen_format)
        return *chosen_format;
    for (const auto& [name, format] : format_names)
        if (has_extension(file, name))
            return format;
    return has_extension(file, "htm") ? Format::html : Format::text;
}

void declare_destination(CLI::App& app, Destination& destination, const std::vector<Format>& formats) {
    std::vector<std::pair<std::string, Format>> choices;
    for (const auto& [name, format] : format_names)
        if (std::ranges::count(formats, format) != 0)
            choices.emplace_back(name, format);
    add_choice(app, "--format", destination.chosen_format, choices,
               "How to show it (default: as the name of FILE ends, or else text)")
        ->type_name("FORMAT");
    app.add_option("-o,--output", destination.file, "Write to this file; - is standard output, the default")
        ->type_name("FILE");
}

} // namespace iogauge::cli
