// libFuzzer's entry: an input is a recording's files, one after another, which are loaded and reported.
#include "report/mpi.hpp"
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

// One for each input, which lets several times more inputs be tried.
void write_a_report(const analysis::Job& job, bool per_rank, size_t choice) {
    std::ostringstream out;
    const report::FilesOptions options{
        .include = {}, .exclude = {"*.tmp"}, .per_rank = per_rank, .counters = true, .top = 3};
    const std::function<void()> writers[] = {
        [&] { report::write_summary_text(out, job, options); },
        [&] { report::write_summary_table(out, job, per_rank, report::Format::csv); },
        [&] { report::write_files_text(out, job, options); },
        [&] { report::write_files_table(out, job, options, report::Format::csv); },
        [&] { report::write_darshan_text(out, job, options); },
        [&] { report::write_json(out, job, options, report::View::files); },
        [&] { report::write_mpi_text(out, job, per_rank, options.top); },
        [&] { report::write_mpi_table(out, job, per_rank, report::Format::csv); },
        [&] { report::write_json(out, job, options, report::View::mpi); },
    };
    writers[choice % std::size(writers)]();
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const fs::path directory = "fuzzed";
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const size_t choice = std::hash<std::string_view>()(input);
    write_recording(directory, input);
    try {
        const bool per_rank = choice % 2 == 0;
        const analysis::Job job = analysis::load_job(directory, {.per_rank = per_rank, .details = true});
        if (!job.is_empty())
            write_a_report(job, per_rank, choice / 2);
    } catch (const recording::BadRecording&) {
        // The one way to refuse an input. Any other exception is a finding.
    }
    return 0;
}
