#include "command/formats/lustre/recorded_stripes.hpp"

#include "command/formats/lustre/attribute.hpp"
#include "command/formats/lustre/readings.hpp"

#include <cstring>

namespace iogauge::formats::lustre {
namespace {

using Outcome = Reading::Outcome;

// This allows for clocks that differ, and for programs that set a file's mode just after they have closed it.
constexpr int64_t tolerance_ns = ns_per_second / 10;

bool is_clearly_after(int64_t moment, int64_t other) {
    return moment > tolerance_ns && moment - tolerance_ns > other;
}

// Collects the readings that the job's ranks and nodes made of one name.
class FileReadings {
public:
    void add(Reading reading) {
        first_use_ = std::min(first_use_, reading.facts.first_use);
        last_use_ = std::max(last_use_, reading.facts.last_use);
        readings_.push_back(std::move(reading));
    }

    // The earliest reading that can be trusted is the nearest to the job. If there is none, the latest says why.
    analysis::Layout layout() {
        std::ranges::sort(readings_, {}, [](const Reading& reading) { return reading.facts.read_at; });
        for (const Reading& reading : readings_)
            if (doubt_about(reading.facts).empty())
                return decode_layout(reading.attribute);
        return {.why_unknown = doubt_about(readings_.back().facts)};
    }

private:
    [[nodiscard]] std::string doubt_about(const Reading::Facts& facts) const {
        if (facts.outcome == Outcome::failed && (facts.error == ENOENT || facts.error == ENOTDIR))
            return "the file was removed or renamed before its layout could be read";
        if (facts.outcome == Outcome::failed && facts.error == ENODATA)
            return "the file has no layout";
        if (facts.outcome == Outcome::failed)
            return std::string("the layout could not be read: ") + std::strerror(facts.error);
        if (facts.outcome == Outcome::other_file || is_clearly_after(facts.created, first_use_))
            return "the name was given to another file after the job began to use it";
        if (is_clearly_after(facts.changed, last_use_))
            return "the file was changed or replaced after the job last used it";
        if (is_clearly_after(last_use_, facts.read_at))
            return "the job still used the file after its layout was read";
        return "";
    }

    std::vector<Reading> readings_;
    int64_t first_use_ = INT64_MAX;
    int64_t last_use_ = 0;
};

} // namespace

void add_recorded_stripes(analysis::Job& job, std::span<const std::filesystem::path> directories) {
    std::map<std::string, FileReadings> by_path;
    bool has_unread_files = false;
    const auto take = [&](Reading reading) {
        // An earlier recording in the same directory may have left its readings behind.
        if (reading.facts.read_at < job.start_realtime_ns)
            return;
        if (reading.facts.outcome == Outcome::files_unread) {
            has_unread_files = true;
            return;
        }
        FileReadings& readings = by_path[reading.path];
        readings.add(std::move(reading));
    };
    for (const std::filesystem::path& directory : directories)
        std::ranges::copy(for_each_reading(directory, take), std::back_inserter(job.errors));
    if (has_unread_files)
        job.remarks.emplace_back("of the files on Lustre, only the costliest had their layouts read");

    for (const analysis::FileRow& row : job.files) {
        const auto readings = by_path.find(row.path);
        if (readings == by_path.end())
            continue;
        std::vector<analysis::Layout>& layouts = job.stripes.by_path[row.path];
        if (layouts.empty())
            layouts.emplace_back(readings->second.layout()).rank = row.rank;
        else if (layouts.front().rank != row.rank)
            layouts.front().rank = analysis::several_ranks;
    }
}

} // namespace iogauge::formats::lustre
