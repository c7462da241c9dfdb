// libFuzzer's entry: an input is a Darshan log, which is read, reported and written again.
#include "command/formats/darshan/darshan.hpp"
#include "command/views/report.hpp"

#include <fstream>
#include <sstream>

namespace {

using namespace iogauge;

void check_nesting(const analysis::Trace& trace) {
    for (size_t location = 0; location < trace.locations.size(); ++location) {
        std::vector<uint32_t> open;
        uint64_t time = 0;
        for (const auto events = trace.events_of(location); const analysis::TraceEvent* event = events->next();) {
            if (event->time < std::exchange(time, event->time) || time > trace.end)
                std::abort();
            if (event->kind == analysis::TraceEvent::Kind::enter)
                open.push_back(event->state);
            else if (open.empty() || open.back() != event->state)
                std::abort();
            else
                open.pop_back();
        }
        if (!open.empty())
            std::abort();
    }
}

// One for each input, which lets several times more inputs be tried.
void write_something(const analysis::Job& job, const analysis::Trace* trace, bool per_rank, size_t choice) {
    std::ostringstream out;
    const report::ViewOptions options{.include = {}, .exclude = {}, .per_rank = per_rank, .counters = true, .top = 3};
    const std::function<void()> writers[] = {
        [&] {
            report::write_report(out, out, job, {&report::summary_view, report::Format::text, options});
        },
        [&] {
            report::write_report(out, out, job, {&report::summary_view, report::Format::csv, options});
        },
        [&] {
            report::write_report(out, out, job, {&report::files_view, report::Format::json, options});
        },
        [&] {
            report::write_report(out, out, job, {&report::files_view, report::Format::darshan_text, options});
        },
        [&] {
            report::write_report(out, out, job, {&report::stripes_view, report::Format::text, options});
        },
        [&] {
            report::write_report(out, out, job, {&report::datasets_view, report::Format::text, options});
        },
        [&] { formats::write_darshan(out, job, trace); },
    };
    writers[choice % std::size(writers)]();
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::filesystem::path file = "fuzzed.darshan";
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const size_t choice = std::hash<std::string_view>()(input);
    std::ofstream(file, std::ios::binary) << input;
    try {
        const bool per_rank = choice % 2 == 0;
        const analysis::Job job =
            formats::read_darshan(file, {.per_rank = per_rank, .details = true, .stripes = true, .heat = true});
        const auto trace = formats::read_darshan_trace(file);
        if (trace)
            check_nesting(*trace);
        write_something(job, trace.get(), per_rank, choice / 2);
    } catch (const recording::BadRecording&) {
        // The one way to refuse an input. Any other exception is a finding.
    }
    return 0;
}
