#include "command/analysis/trace/recorded_trace.hpp"

#include "command/analysis/trace/communicator_table.hpp"
#include "command/analysis/trace/slot_events.hpp"
#include "command/load/processes.hpp"
#include "core/base/text.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

using recording::EventKind;
using recording::ProcessFile;

class RecordedTrace : public Trace {
public:
    [[nodiscard]] std::unique_ptr<EventStream> events_of(size_t location) const override {
        const Location& place = locations.at(location);
        return std::make_unique<SlotEvents>(lines[place.process].lines[place.thread], location,
                                            SlotEvents::Context{state_table, arrows, arrows_to_receive_start});
    }

    std::deque<TracedImage> images;
    std::vector<ProcessLines> lines; // by process
    StateTable state_table{states};
    Arrows arrows;
    bool arrows_to_receive_start = false;
};

// Builds the trace in several passes over the recording. Events that a running job adds after the first pass are
// ignored.
class TraceLoader {
public:
    TraceLoader(const Inventory& inventory, RecordedTrace& trace)
        : inventory_(inventory), trace_(trace), clocks_(inventory.start_realtime_ns()) {}

    void run() {
        trace_.errors = inventory_.errors;
        for (const ProcessImages& process : inventory_.processes)
            add_process(process);
        add_launchers();
        communicators_.finish(trace_);
        trace_.arrows.match(trace_, trace_.lines);
        if (clocks_.are_several())
            trace_.arrows.compare_clocks(trace_, trace_.lines, clocks_);
        if (auto note = clocks_.align())
            trace_.notes.push_back(std::move(*note));
        set_times();
        trace_.arrows.settle(trace_);
        add_notes();
    }

private:
    struct Source {
        TracedImage* image;
        recording::Header header;
        uint32_t process;
        bool is_running;
    };

    void add_process(const ProcessImages& process) {
        const recording::Header& last = process.images.back().header;
        trace_.processes.push_back(
            {process.rank, last.pid, std::string(text_of(last.host)), std::string(text_of(last.program))});
        ProcessLines& own = trace_.lines.emplace_back();
        own.first_location = trace_.locations.size();
        own.lines.resize(1);
        own.clock = clocks_.add(process.images.front().header);
        last_readings_.push_back(0);
        for (const Image& image : process.images) {
            try {
                add_image(image, own);
            } catch (const recording::BadRecording& error) {
                trace_.errors.emplace_back(error.what());
            }
        }
        clocks_.note_reading(own.clock, last_readings_.back());
        for (uint32_t thread = 0; thread < own.lines.size(); ++thread)
            trace_.locations.push_back({static_cast<uint32_t>(trace_.processes.size() - 1), thread});
    }

    void add_image(const Image& image, ProcessLines& own) {
        const auto process = static_cast<uint32_t>(trace_.processes.size() - 1);
        ProcessFile file(image.stored);
        TracedImage& traced = trace_.images.emplace_back(TracedImage{.stored = image.stored,
                                                                     .schema = file.schema,
                                                                     .stop = file.header.trace_stop_ticks,
                                                                     .end = file.header.end_ticks});
        sources_.push_back({&traced, file.header, process, image.is_running});
        clocks_.add_to(own.clock, file.header);
        add_child_ends(file, own.clock);
        add_names(file, traced);
        if (file.mpi)
            mpi_flags_ |= file.mpi->process.flags;

        RegionNames regions;
        for (const recording::Record& record : file.records_of(recording::Kind::region_name))
            regions.emplace(record.tag.subject, record);
        // All locations may hold a piece in memory at the same time, so large jobs get smaller pieces.
        const size_t most_words = inventory_.processes.size() > 256 ? 256 : recording::largest_payload / 8;
        std::vector<SlotRun> runs;
        bool has_own_messages = false;
        for (auto& [slot, pieces] : file.trace) {
            SlotRun& run = runs.emplace_back(SlotRun{&traced, std::move(pieces)});
            run.pieces = finished_pieces(run, file.header.ending == recording::Ending::unknown, most_words);
            has_own_messages |= survey(run, regions, traced, own);
        }
        communicators_.add(process, traced, file, has_own_messages);
        own.lines.resize(std::max(own.lines.size(), runs.size()));
        for (size_t thread = 0; thread < runs.size(); ++thread)
            own.lines[thread].push_back(std::move(runs[thread]));
    }

    void add_names(const ProcessFile& file, TracedImage& traced) {
        file.for_each_name([&](uint32_t number, std::string_view path) {
            const auto [known, is_new] = file_indices_.try_emplace(std::string(path), trace_.files.size());
            if (is_new)
                trace_.files.emplace_back(path);
            traced.files.emplace(number, known->second);
        });
        for (auto& [number, line] : site_lines_.of(file)) {
            const auto [known, is_new] =
                site_indices_.try_emplace(std::tuple(line.file, line.line, line.function), trace_.sites.size());
            if (is_new)
                trace_.sites.push_back(std::move(line));
            traced.sites.emplace(number, known->second);
        }
    }

    // Returns whether the run has messages of the program's own.
    bool survey(const SlotRun& run, const RegionNames& regions, TracedImage& traced, ProcessLines& own) {
        bool has_own_messages = false;
        size_t depth = 0;
        for (StoredEvents events({&run, 1}); const StoredEvent* event = events.next();) {
            const EventKind kind = event->kind();
            trace_.state_table.define_state_of(*event, regions, traced);
            last_readings_.back() = std::max(last_readings_.back(), event->time());
            own.has_collectives |= kind == EventKind::collective;
            if (kind == EventKind::send || kind == EventKind::receive) {
                own.has_messages = true;
                has_own_messages |= event->is_programs_own();
            } else if (kind == EventKind::enter && !event->is_of_mpi()) {
                nests_too_deep_ |= ++depth > deepest_nesting;
            } else if (kind == EventKind::leave && !event->is_of_mpi()) {
                depth -= depth != 0;
            } else if (kind == EventKind::new_thread) {
                depth = 0;
            }
        }
        return has_own_messages;
    }

    void add_child_ends(const ProcessFile& file, uint32_t clock) {
        for (const recording::ChildEnd& child : file.child_ends)
            child_ends_.emplace(clock, child.pid, child.ticks);
    }

    // Launchers are added because they live longest and so measure the tick rate best, and because they record when
    // their children ended.
    void add_launchers() {
        const bool any_killed =
            std::any_of(sources_.begin(), sources_.end(), [](const Source& source) { return source.image->end == 0; });
        for (const auto* launchers : {&inventory_.launchers, &inventory_.job_launchers}) {
            for (const Image& launcher : *launchers) {
                const uint32_t clock = clocks_.add(launcher.header);
                const bool has_command = launchers == &inventory_.launchers && &launcher == &launchers->front();
                if (!has_command && !any_killed)
                    continue;
                try {
                    const ProcessFile file(launcher.stored);
                    add_child_ends(file, clock);
                    if (has_command)
                        trace_.command = file.arguments;
                } catch (const recording::BadRecording& error) {
                    trace_.errors.emplace_back(error.what());
                }
            }
        }
    }

    // Estimates the end of a program that did not record one, so that a call in which the program hung is shown at its
    // full length.
    [[nodiscard]] Ticks presumed_end(size_t index) const {
        const auto& [image, header, process, is_running] = sources_[index];
        if (index + 1 < sources_.size() && sources_[index + 1].process == process)
            return sources_[index + 1].header.start_ticks;
        const uint32_t clock = trace_.lines[process].clock;
        const auto seen = child_ends_.lower_bound({clock, header.pid, header.start_ticks});
        if (seen != child_ends_.end() && std::get<0>(*seen) == clock && std::get<1>(*seen) == header.pid)
            return std::get<2>(*seen);
        return is_running ? now() : last_readings_[process];
    }

    void set_times() {
        trace_.start_realtime_ns = clocks_.start_realtime_ns();
        for (size_t process = 0; process < trace_.processes.size(); ++process)
            trace_.processes[process].clock_shift = clocks_.shift(trace_.lines[process].clock);
        for (size_t index = 0; index < sources_.size(); ++index) {
            TracedImage& image = *sources_[index].image;
            image.timebase = clocks_.timebase(trace_.lines[sources_[index].process].clock);
            if (image.end == 0)
                image.end = presumed_end(index);
            stops_.add(sources_[index].header, image.timebase);
        }
    }

    void add_notes() {
        std::vector<std::string> notes = stops_.notes();
        if ((mpi_flags_ & MpiProcess::no_back_end) != 0)
            notes.emplace_back("the MPI library is of an unknown kind, so the trace has its calls, but no messages, "
                               "communicators or bytes");
        if ((mpi_flags_ & MpiProcess::bytes_lost) != 0)
            notes.emplace_back("some MPI requests could not be followed, so their messages are missing, and later "
                               "arrows with the same ranks and tag may be wrong");
        if (nests_too_deep_)
            notes.push_back(fmt::format("states nested more than {} deep are left out", deepest_nesting));
        trace_.notes.insert(trace_.notes.begin(), notes.begin(), notes.end());
    }

    const Inventory& inventory_;
    RecordedTrace& trace_;
    Clocks clocks_;
    CommunicatorTable communicators_;
    std::vector<Source> sources_;
    std::vector<Ticks> last_readings_;                      // by process
    std::set<std::tuple<uint32_t, int, Ticks>> child_ends_; // a clock, a pid and a time
    std::unordered_map<std::string, uint32_t> file_indices_;
    std::map<std::tuple<std::string, uint32_t, std::string>, uint32_t> site_indices_;
    SiteLines site_lines_;
    TraceStops stops_;
    uint64_t mpi_flags_ = 0;
    bool nests_too_deep_ = false;
};

} // namespace

std::unique_ptr<Trace> open_recorded_trace(const std::filesystem::path& input, const TraceOptions& options) {
    return open_recorded_trace(std::span(&input, 1), options);
}

std::unique_ptr<Trace> open_recorded_trace(std::span<const std::filesystem::path> inputs, const TraceOptions& options) {
    const Inventory inventory = take_inventory(inputs, options.helpers_as_rank_0);
    const auto is_traced = [](const ProcessImages& process) {
        return process.images.back().header.level >= Level::log;
    };
    if (std::none_of(inventory.processes.begin(), inventory.processes.end(), is_traced))
        return nullptr;
    auto trace = std::make_unique<RecordedTrace>();
    TraceLoader(inventory, *trace).run();
    // This is set last, because the loader needs the times at which receives completed.
    trace->arrows_to_receive_start = options.arrows_to_receive_start;
    return trace;
}

} // namespace iogauge::analysis
