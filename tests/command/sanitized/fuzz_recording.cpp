// libFuzzer's entry: an input is a recording's files, one after another, or a pack, which are reported or exported.
#include "command/formats/clog2/clog2.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/formats/perfetto/perfetto.hpp"
#include "command/load/input.hpp"
#include "command/views/report.hpp"

#include <fstream>
#include <sstream>
#include <zlib.h>

namespace {

using namespace iogauge;
namespace fs = std::filesystem;

// A change to compressed bytes would seldom get past gzip's checksum, so some packs are compressed here.
void write_pack(fs::path file, std::string_view input) {
    const bool compresses = input.size() % 8 == 0;
    gzFile out = gzopen(file.concat(compresses ? recording::gzip_suffix : "").c_str(), compresses ? "wb1" : "wbT");
    gzwrite(out, input.data(), input.size());
    gzclose(out);
}

// Each file starts at a magic number. Their unused ends are left out of the input, and put back here.
void write_recording(const fs::path& directory, std::string_view input) {
    constexpr int most_files = 5;
    const std::string_view magic(reinterpret_cast<const char*>(&recording::magic), sizeof recording::magic);
    fs::remove_all(directory);
    fs::create_directory(directory);
    if (input.starts_with("IOGPACK"))
        return write_pack(recording::pack_of(directory, "host"), input);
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
void write_something(const fs::path& directory, size_t choice) {
    using report::Format;
    const auto choose = [&](size_t count) { return std::exchange(choice, choice / count) % count; };
    std::ostringstream out;
    if (const auto trace = choose(3) == 0 ? formats::open_trace(directory, {choose(2) == 0}) : nullptr) {
        const size_t format = choose(3);
        if (format == 0)
            formats::write_perfetto(out, *trace);
        else if (format == 1)
            formats::write_clog2(out, *trace);
        else if (const auto job = formats::load_job(directory, formats::for_darshan()); !job.is_empty())
            formats::write_darshan(out, job, trace.get());
        return;
    }
    const report::Request request{
        .view = report::all_views[choose(report::all_views.size())],
        .format = static_cast<Format>(choose(static_cast<size_t>(Format::folded) + 1)),
        .files = {.include = {}, .exclude = {"*.tmp"}, .per_rank = choose(2) == 0, .counters = true, .top = 3}};
    if (const analysis::Job job = formats::load_job(directory, request.needs()); !job.is_empty())
        write_report(out, out, job, request);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const fs::path directory = "fuzzed";
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const size_t choice = std::hash<std::string_view>()(input);
    write_recording(directory, input);
    try {
        write_something(directory, choice);
    } catch (const std::runtime_error&) {
        // How an input, or a view that it lacks, is refused. Any other exception is a finding.
    }
    return 0;
}
