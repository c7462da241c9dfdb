// libFuzzer's entry: an input is a recording's files, one after another, and goes through every report.
#include "report/summary.hpp"

#include <fstream>
#include <sstream>

namespace {

using namespace iogauge;
namespace fs = std::filesystem;

// Each file starts at a magic number. Their unused ends are left out of the input, and put back here.
void write_recording(const fs::path& directory, std::string_view input) {
    constexpr int most_files = 5;
    const std::string_view magic(reinterpret_cast<const char*>(&recording::magic), sizeof recording::magic);
    fs::remove_all(directory);
    fs::create_directory(directory);
    for (int number = 0; number < most_files && !input.empty(); ++number) {
        const std::string_view content = input.substr(0, input.find(magic, 1));
        const fs::path file = directory / (std::to_string(number) + recording::file_suffix);
        std::ofstream(file, std::ios::binary) << content;
        if (content.size() >= sizeof(recording::Header))
            fs::resize_file(file, recording::Segment::holding(content.size() - 1).end());
        input.remove_prefix(content.size());
    }
}

void write_every_report(const analysis::Job& job, bool per_rank) {
    std::ostringstream out;
    report::FilesOptions options;
    options.per_rank = per_rank;
    options.counters = true;
    options.exclude = {"*.tmp"};
    options.top = 3;
    report::write_summary_text(out, job, options);
    report::write_summary_table(out, job, per_rank, report::Format::csv);
    report::write_files_text(out, job, options);
    report::write_files_table(out, job, options, report::Format::csv);
    report::write_darshan_text(out, job, options);
    report::write_json(out, job, options, true);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const fs::path directory = "fuzzed";
    write_recording(directory, {reinterpret_cast<const char*>(data), size});
    try {
        const bool per_rank = size % 16 == 0;
        const analysis::Job job = analysis::load_job(directory, {.per_rank = per_rank, .details = true});
        if (!job.is_empty())
            write_every_report(job, per_rank);
    } catch (const recording::BadRecording&) {
        // The one way to refuse an input. Any other exception is a finding.
    }
    return 0;
}
