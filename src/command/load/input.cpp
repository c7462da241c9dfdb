#include "command/load/input.hpp"

#include "command/analysis/sites/unplaced.hpp"
#include "command/formats/clog2/clog2.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/formats/lustre/recorded_stripes.hpp"
#include "command/formats/tlog/tlog.hpp"
#include "command/load/gzipped.hpp"
#include "command/load/job_of_trace.hpp"
#include "command/load/joined_jobs.hpp"

#include <fmt/format.h>
#include <fstream>

namespace iogauge::formats {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

enum class Content : uint8_t { recording, darshan, clog2, tlog };

void refuse_if_compressed(const fs::path& file, std::string_view bytes) {
    constexpr std::pair<std::string_view, std::string_view> packers[] = {
        {"BZh", "bzip2"}, {"\xfd\x37zXZ"sv, "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"PK\3\4", "zip"}};
    for (const auto& [magic, name] : packers)
        if (bytes.starts_with(magic))
            throw recording::BadRecording(file, fmt::format("it is compressed with {}; unpack it first", name));
}

// The recording's reader has the messages for what is missing, unreadable or empty.
Content content_of(const fs::path& input) {
    std::error_code error;
    if (!fs::is_regular_file(input, error) ||
        (input.extension() == recording::gzip_suffix && recording::is_recording_file(input)))
        return Content::recording;
    std::array<char, 1024> buffer{};
    const fs::path plain = without_gzip(input);
    std::ifstream file(plain, std::ios::binary);
    file.read(buffer.data(), buffer.size());
    const FileStart start{{buffer.data(), static_cast<size_t>(file.gcount())}};
    if (is_darshan(start))
        return Content::darshan;
    if (is_clog2(start))
        return Content::clog2;
    if (is_tlog(start))
        return Content::tlog;
    if (plain != input)
        throw recording::BadRecording(
            input, "it is compressed with gzip, and holds no Darshan, CLOG2 or tlog file; unpack it first");
    refuse_if_compressed(input, start.bytes);
    if (!start.bytes.empty() && !start.bytes.starts_with("IO") && input.extension() != recording::file_suffix)
        throw recording::BadRecording(input, "not an iogauge recording, nor a Darshan, CLOG2 or tlog file");
    return Content::recording;
}

analysis::Job job_of_recordings(std::span<const fs::path> inputs, const analysis::LoadOptions& options) {
    analysis::Job job = analysis::load_recordings(inputs, options);
    analysis::add_unplaced_calls(job, options.per_rank);
    if (options.stripes)
        lustre::add_recorded_stripes(job, inputs);
    return job;
}

} // namespace

bool is_recording(const fs::path& input) {
    return content_of(input) == Content::recording;
}

std::unique_ptr<analysis::Trace> open_trace(const fs::path& input, const analysis::TraceOptions& options) {
    switch (content_of(input)) {
    case Content::darshan:
        return read_darshan_trace(input);
    case Content::clog2:
        return read_clog2(input);
    case Content::tlog:
        return read_tlog(input);
    default:
        return analysis::open_recorded_trace(input, options);
    }
}

analysis::Job load_job(const fs::path& input, const analysis::LoadOptions& options) {
    const Content content = content_of(input);
    if (content == Content::recording)
        return job_of_recordings({&input, 1}, options);
    analysis::Job job =
        content == Content::darshan ? read_darshan(input, options) : job_of(*open_trace(input, {}), options);
    job.directory = input;
    job.origin = content == Content::darshan ? "darshan" : content == Content::clog2 ? "clog2" : "tlog";
    if (job.command.empty())
        job.command = {input.filename()};
    return job;
}

analysis::Job load_inputs(const std::vector<fs::path>& inputs, const analysis::LoadOptions& options) {
    std::set<fs::path> seen;
    std::vector<fs::path> recordings;
    std::vector<analysis::Job> jobs;
    for (const fs::path& input : inputs) {
        std::error_code error;
        if (const fs::path real = fs::canonical(input, error); !error && !seen.insert(real).second)
            continue;
        if (is_recording(input))
            recordings.push_back(input);
        else
            jobs.push_back(formats::load_job(input, options));
    }
    if (!recordings.empty())
        jobs.push_back(job_of_recordings(recordings, options));
    return jobs.size() == 1 ? std::move(jobs.front()) : join(std::move(jobs), options);
}

} // namespace iogauge::formats
