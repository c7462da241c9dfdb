#include "analysis/trace/recorded_trace.hpp"

#include "analysis/processes.hpp"
#include "analysis/trace/slot_events.hpp"
#include "base/text.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

using recording::ProcessFile;

class RecordedTrace : public Trace {
public:
    explicit RecordedTrace(const Inventory& inventory) {
        start_realtime_ns = inventory.start_realtime_ns();
        errors = inventory.errors;
        if (!inventory.launchers.empty())
            command = ProcessFile(inventory.launchers.front().stored).arguments;
        for (const ProcessImages& process : inventory.processes)
            add_process(process);
        for (std::string& note : stops_.notes())
            notes.push_back(std::move(note));
        // Only the events can say which states occur, and when a killed process ended.
        for (size_t location = 0; location < locations.size(); ++location)
            for (SlotEvents events(runs_[location], state_table_); const TraceEvent* event = events.next();)
                end = std::max(end, event->time);
    }

    [[nodiscard]] std::unique_ptr<EventStream> events_of(size_t location) const override {
        return std::make_unique<SlotEvents>(runs_.at(location), state_table_);
    }

private:
    void add_process(const ProcessImages& process) {
        const recording::Header& last = process.images.back().header;
        processes.push_back(
            {process.rank, last.pid, std::string(text_of(last.host)), std::string(text_of(last.program))});
        std::vector<std::vector<SlotRun>> lines(1);
        for (const Image& image : process.images) {
            try {
                add_image(image, lines);
            } catch (const recording::BadRecording& error) {
                errors.emplace_back(error.what());
            }
        }
        for (uint32_t thread = 0; thread < lines.size(); ++thread) {
            locations.push_back({static_cast<uint32_t>(processes.size() - 1), thread});
            runs_.push_back(std::move(lines[thread]));
        }
    }

    void add_image(const Image& image, std::vector<std::vector<SlotRun>>& lines) {
        ProcessFile file(image.stored);
        TracedImage& traced = images_.emplace_back(TracedImage{.stored = image.stored,
                                                               .timebase = timebase_of(file.header, start_realtime_ns),
                                                               .stop = file.header.trace_stop_ticks,
                                                               .end = file.header.end_ticks});
        stops_.add(file.header, traced.timebase);
        file.for_each_name([&](uint32_t number, std::string_view path) {
            const auto [known, is_new] = file_indices_.try_emplace(std::string(path), files.size());
            if (is_new)
                files.emplace_back(path);
            traced.files.emplace(number, known->second);
        });
        for (const recording::Record& record : file.records_of(recording::Kind::region_name))
            traced.regions.emplace(record.tag.subject, record);
        for (auto& [number, line] : site_lines_.of(file)) {
            const auto [known, is_new] =
                site_indices_.try_emplace(std::tuple(line.file, line.line, line.function), sites.size());
            if (is_new)
                sites.push_back(std::move(line));
            traced.sites.emplace(number, known->second);
        }
        size_t thread = 0;
        for (auto& [slot, pieces] : file.trace) {
            lines.resize(std::max(lines.size(), thread + 1));
            lines[thread++].push_back({&traced, std::move(pieces)});
        }
    }

    std::deque<TracedImage> images_;
    std::vector<std::vector<SlotRun>> runs_; // by location
    std::unordered_map<std::string, uint32_t> file_indices_;
    std::map<std::tuple<std::string, uint32_t, std::string>, uint32_t> site_indices_;
    SiteLines site_lines_;
    TraceStops stops_;
    mutable StateTable state_table_{states}; // gains nothing after the constructor, unless the job is still running
};

} // namespace

std::unique_ptr<Trace> open_recorded_trace(const std::filesystem::path& input, const TraceOptions&) {
    const Inventory inventory = take_inventory(input);
    const auto is_traced = [](const ProcessImages& process) {
        return process.images.back().header.level >= Level::log;
    };
    if (std::none_of(inventory.processes.begin(), inventory.processes.end(), is_traced))
        return nullptr;
    return std::make_unique<RecordedTrace>(inventory);
}

} // namespace iogauge::analysis
