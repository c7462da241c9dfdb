// Merges a recording's files into a Job, by handing each file to the merger of each kind of data.
#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/collector.hpp"
#include "command/analysis/mount_table.hpp"
#include "command/analysis/path_kinds.hpp"
#include "command/analysis/renames.hpp"
#include "command/analysis/trace/recorded_trace.hpp"
#include "command/load/job_identity.hpp"
#include "command/load/job_outcome.hpp"
#include "command/load/kernel_check.hpp"
#include "command/load/read_ahead.hpp"
#include "command/load/recorded_faults.hpp"
#include "command/load/recorded_file_systems.hpp"
#include "command/load/recorded_heat.hpp"
#include "command/load/unread_variables.hpp"
#include "core/base/text.hpp"

namespace iogauge::analysis {
namespace {

using recording::Header;
using recording::ProcessFile;

// The file's totals must be in nanoseconds already.
ProgramFacts facts_of(const ProcessFile& file, const Timebase& timebase, int rank, size_t process) {
    ProgramFacts facts{.rank = rank,
                       .is_mpi = file.mpi.has_value(),
                       .process = process,
                       .program = std::string(text_of(file.header.program)),
                       .is_script = (file.header.traits & recording::is_script) != 0,
                       .language = recording::language_in(file.header.traits),
                       .totals = file.totals,
                       .latencies = latencies_in(file, timebase),
                       .end = timebase.moments({file.header.start_ticks, file.header.end_ticks}).end};
    for (const auto& [slot, totals] : file.totals_by_thread)
        convert_times(facts.threads.emplace_back(totals), timebase);
    for (const recording::Record& record : file.records_of(recording::Kind::thread))
        if (const auto thread = record.as<recording::ThreadRecord>(); thread.tid == file.header.pid)
            merge(facts.main_thread, thread.totals);
    convert_times(facts.main_thread, timebase);
    static const uint32_t set_view = mpi_function_named("MPI_File_set_view").value_or(UINT32_MAX);
    if (file.mpi && file.mpi->calls.contains(set_view)) {
        const MpiCalls& views = file.mpi->calls.at(set_view);
        facts.view_time = timebase.duration(views.time) / std::max<uint64_t>(views.calls, 1);
    }
    return facts;
}

// Slot 0 also takes the totals of other programs that had no file, which are not this process's.
Totals own_totals(const ProcessFile& file, const Timebase& timebase) {
    if (file.header.spilled_processes == 0)
        return file.totals;
    Totals own;
    for (const auto& [slot, totals] : file.totals_by_thread)
        if (slot != 0)
            merge(own, totals);
    convert_times(own, timebase);
    return own;
}

// Spawned processes that are measured have the ranks of their own MPI_COMM_WORLD, and so share those of their parents.
bool spawned_unmeasured(const Job& job) {
    const auto spawned = [](const MpiRank& rank) {
        return std::ranges::any_of(rank.data.calls, [](const auto& calls) {
            return std::string_view(mpi_functions()[calls.first].name).starts_with("MPI_Comm_spawn");
        });
    };
    return std::ranges::any_of(job.mpi, spawned) &&
           std::ranges::all_of(job.mpi, [](const MpiRank& rank) { return rank.processes <= 1; });
}

uint64_t time_without_processes(const Job& job) {
    std::vector<Interval> lives;
    for (const ProcessRow& process : job.processes)
        if (process.start)
            lives.push_back({*process.start, process.elapsed ? *process.start + *process.elapsed : UINT64_MAX});
    return gaps_between(std::move(lives));
}

class JobBuilder {
public:
    JobBuilder(std::span<const std::filesystem::path> inputs, const LoadOptions& options)
        : inputs_(inputs), options_(options), inventory_(take_inventory(inputs, options.helpers_as_rank_0)),
          files_(options), sites_(options.per_rank), regions_(options.per_rank), datasets_(options.per_rank),
          reader_(inventory_.in_merging_order()) {
        job_.directory = inputs.front();
        job_.holds.unused_layers = job_.holds.operations = job_.holds.datasets = job_.holds.brought_in =
            job_.has_chosen_level = job_.expects_kernel_account = true;
        job_.errors = inventory_.errors;
        job_.unbegun = inventory_.unbegun;
        job_.lost_files = inventory_.lost_files;
        job_.is_part_of_recording = inventory_.is_part_of_recording;
        job_.missing_ranks = inventory_.missing_ranks;
        job_.launcher_programs = inventory_.job_launchers.size();
        job_.start_realtime_ns = inventory_.start_realtime_ns();
    }

    Job build() {
        read_next(inventory_.launchers, [&](const Image& image, ProcessFile& file) { add_launcher(image, file); });
        read_next(inventory_.job_launchers, [&](const Image& image, ProcessFile& file) { tree_.add(image, file); });
        for (const ProcessImages& process : inventory_.processes)
            add_process(process);
        job_.level = level_.value_or(job_.level);
        job_.remarks = trace_stops_.notes();
        unread_variables_.describe(job_.remarks);
        if (job_.spilled_processes != 0) // A nested run's programs may have files there, and only totals here.
            job_.lost_files = 0;
        tree_.link();
        describe_outcome(job_, tree_);
        if (inputs_.size() > 1)
            job_.time_between_inputs = time_without_processes(job_);
        if (job_.command.empty() && overflowing_program_)
            job_.command = {*overflowing_program_};
        if (job_.is_empty() && job_.errors.empty() && job_.unbegun.empty())
            throw recording::BadRecording(
                job_.directory, job_.launcher_programs != 0 ? "it holds only the job's launcher, whose I/O is left out"
                                                            : "it holds no process");
        files_.finish(job_);
        faults_.finish(job_);
        set_final_paths(job_, renames_);
        job_.has_untied_calls =
            job_.spilled_processes == 0 &&
            (job_.notes & (recording::file_limit_reached | recording::detail_lost | recording::ring_files_unsure)) ==
                0 &&
            std::ranges::any_of(job_.files, [](const FileRow& row) { return row.path == recording::other_files; });
        for (CallSiteRow& site : sites_.finish())
            (site.family == StateFamily::dataset ? job_.dataset_sites : job_.sites).push_back(std::move(site));
        job_.datasets = datasets_.finish();
        job_.regions = regions_.finish();
        if (std::ranges::any_of(job_.regions, &RegionRow::is_partial))
            job_.remarks.emplace_back("a state with the scope job did not end, or could not see every process on its "
                                      "node; its I/O and MPI totals are lower bounds");
        if (is_past_process_limit_)
            job_.remarks.emplace_back("the job had more processes on a node than IOGAUGE_MAX_PROCESSES; the further "
                                      "ones are not counted as processes, and share the row (other files)");
        if (options_.waits && job_.level >= Level::log && !job_.mpi.empty())
            if (const auto trace = open_recorded_trace(inputs_, {}))
                job_.waits = find_waits(*trace);
        job_.unread_files = job_.errors.size();
        add_mounts();
        file_systems_.finish(job_);
        identify_job(job_, tree_);
        check_against_kernel(job_, tree_, overflowed_);
        job_.spawned_unmeasured = spawned_unmeasured(job_);
        if (options_.symptoms)
            job_.symptoms = symptoms_.finish(job_, job_.mpi.size());
        return std::move(job_);
    }

private:
    void read_next(const std::vector<Image>& images, const std::function<void(const Image&, ProcessFile&)>& add) {
        for (const Image& image : images) {
            try {
                ProcessFile file = reader_.next();
                convert_times(file.totals, timebase_of(file.header));
                if ((file.header.notes & recording::stdio_unhooked) != 0)
                    file.totals.buffer = file.totals.stream;
                mounts_.add(text_of(file.header.host), file.mounts);
                unread_variables_.add(file);
                add(image, file);
            } catch (const recording::BadRecording& error) {
                job_.errors.emplace_back(error.what());
            }
            if (options_.progress)
                options_.progress(reader_.done(), reader_.size());
        }
    }

    void add_level(const Header& header) { level_ = std::min(level_.value_or(header.level), header.level); }

    void add_mounts() {
        job_.mounts = mounts_.mounts();
        for (FileRow& row : job_.files)
            row.mount = mounts_.find(row.device, row.path);
        for (const auto& [node, device, direction] : devices_used_) {
            const auto mount = mounts_.find(device, "");
            node->storage_is_uncounted[direction] |= !mount || !counts_storage_bytes(job_.mounts[*mount].type);
        }
    }

    [[nodiscard]] Timebase timebase_of(const Header& header) const {
        return analysis::timebase_of(header, job_.start_realtime_ns);
    }

    void add_launcher(const Image& image, ProcessFile& file) {
        const Header& header = file.header;
        add_level(header);
        add_counters(file, several_ranks, nullptr);
        faults_.add_launcher(file);
        // Under plain LD_PRELOAD there is no launcher, but processes past a limit share a file of this kind.
        if (file.arguments.empty() && header.command_pid == 0) {
            overflowing_program_ = text_of(header.program);
            is_past_process_limit_ = (header.notes & recording::detail_lost) == 0;
            for (const Direction direction : directions)
                overflowed_[direction] += recording::accounted_bytes(file.totals, direction, true);
        } else {
            tree_.add(image, file);
            command_ends_[{std::string(text_of(header.host)), header.command_pid}] = header.end_ticks;
        }
    }

    void add_process(const ProcessImages& images) {
        ProcessRow process;
        process.rank = images.rank;
        read_next(images.images, [&](const Image& image, ProcessFile& file) {
            const Header& header = file.header;
            ProcessNode& node = tree_.add(image, file);
            node.row = job_.processes.size();
            process.pid = header.pid;
            process.host = text_of(header.host);
            process.program = text_of(header.program);
            process.fate = fate_of(header, image.is_running);
            process.code = header.end_code;
            job_.add_source(header.source);
            add_level(header);
            merge(process.totals, own_totals(file, timebase_of(header)));
            process.pipe_time += add_counters(file, process.rank, &node);
            faults_.take(file, process.rank, &image == &images.images.back(), [&](recording::FileData& data) {
                const uint32_t device = mounts_.number_of(process.host, data.device);
                file_systems_.add_file(data, files_.add({process.rank}, data, device));
            });
            const auto command_end = command_ends_.find({process.host, header.pid});
            regions_.add(process.rank, file, timebase_of(header),
                         command_end == command_ends_.end() ? 0 : command_end->second);
            datasets_.add(process.rank, job_.processes.size(), file, timebase_of(header));
            job_.holds.datasets &= header.source == recording::Source::replacement && file.schema->has_operations();
            trace_stops_.add(header, timebase_of(header));
            if (options_.sites)
                sites_.add(process.rank, file, timebase_of(header));
            process.called_mpi |= file.mpi.has_value();
            if (file.mpi)
                add_mpi(file, process);
        });
        if (images.images.back().became_launcher)
            process.fate = Fate::became_launcher;
        if (images.images.back().packed_while_running && process.fate == Fate::unknown)
            process.fate = Fate::collected_early;
        if (process.pid != 0)
            job_.processes.push_back(std::move(process));
    }

    void add_mpi(ProcessFile& file, const ProcessRow& process) {
        const Header& header = file.header;
        const Timebase timebase = timebase_of(header);
        const uint64_t lifetime = header.level >= Level::time
                                      ? timebase.duration(Interval{header.start_ticks, header.end_ticks}.length())
                                      : 0;
        MpiRank rank = make_mpi_rank(process.rank, std::move(*file.mpi), file.totals, timebase, lifetime);
        rank.running = process.fate == Fate::running;
        job_.holds.mpi_bytes &= !rank.has(MpiProcess::no_back_end);
        if (!job_.mpi.empty() && job_.mpi.back().rank == process.rank)
            job_.mpi.back().add(rank);
        else
            job_.mpi.push_back(std::move(rank));
    }

    // `node` is null for a file that holds only the totals of programs that had none of their own. Returns
    // the time on pipes, sockets and terminals.
    uint64_t add_counters(const ProcessFile& file, int rank, ProcessNode* node) {
        const bool running = node && node->is_running;
        const Header& header = file.header;
        const Timebase timebase = timebase_of(header);
        merge(job_.totals, file.totals);
        // The buffers of a running process have just been emptied.
        job_.notes |= header.notes & ~(running ? recording::buffers_calls : uint64_t{0});
        job_.holds.brought_in &= file.schema->has_mappings();
        job_.spilled_processes += header.spilled_processes;
        job_.uncounted_calls += header.uncounted_calls;
        const bool takes_symptoms = options_.symptoms && rank != several_ranks;
        job_.holds.operations &= file.schema->has_operations();
        const FileMerger::User user{rank, header.rank >= 0 ? rank : several_ranks, node ? node->row : std::nullopt,
                                    (header.notes & recording::ring_files_unsure) != 0};
        file_systems_.begin_program(file, timebase, user.group);
        if (takes_symptoms)
            symptoms_.begin_program(facts_of(file, timebase, rank, job_.processes.size()));
        Cost attributed;
        file.for_each_file([&](recording::FileData& data) {
            convert_times(data.counters, timebase);
            for (auto& [operation, sums] : data.calls)
                sums.time = timebase.duration(sums.time);
            const uint32_t device = mounts_.number_of(text_of(header.host), data.device);
            const Cost cost = files_.add(user, data, device);
            file_systems_.add_file(data, cost);
            attributed += cost;
            for (const Direction direction : directions)
                if (node && data.kind == FileKind::regular &&
                    (cost.bytes[direction] != 0 || (direction == reading && cost.mapped_bytes != 0)))
                    devices_used_.emplace(node, device, direction);
            if (takes_symptoms)
                add_symptoms(data, device);
        });
        if (takes_symptoms)
            symptoms_.end_program();
        // In a running process the two are read at different moments, and a difference means nothing.
        if (!running || (header.notes & recording::detail_lost) != 0 || header.spilled_processes != 0)
            files_.add_remainder(rank, file.totals, attributed);
        add_renames(file, timebase);
        if (options_.heat)
            for_each_span(file, timebase, [&](DeviceKey device, Interval span, const Traffic& traffic) {
                job_.heat.add(std::max(rank, 0), span, traffic);
                file_systems_.add_span(device, span, traffic);
            });
        return file_systems_.end_program();
    }

    // A device whose mount is in a later file is kept apart by its own number.
    void add_symptoms(const recording::FileData& file, uint32_t device) {
        const std::optional<uint32_t> mount = mounts_.find(device, file.path);
        symptoms_.add_file(file, mount.value_or(~device),
                           mount && !counts_storage_bytes(mounts_.mounts()[*mount].type));
    }

    void add_renames(const ProcessFile& file, const Timebase& timebase) {
        for (const recording::Record& record : file.records_of(recording::Kind::rename)) {
            const auto [from, to, moment] = record.as<Rename>();
            if (file.name_of(from).starts_with('/') && file.name_of(to).starts_with('/'))
                renames_.push_back(
                    {without_dots(file.name_of(from)), without_dots(file.name_of(to)), timebase.moment(moment)});
        }
    }

    std::span<const std::filesystem::path> inputs_;
    const LoadOptions& options_;
    Inventory inventory_;
    FileMerger files_;
    CallSiteMerger sites_;
    RegionMerger regions_;
    DatasetMerger datasets_;
    SymptomCollector symptoms_;
    RecordedFaults faults_;
    TraceStops trace_stops_;
    UnreadVariables unread_variables_;
    ReadAhead reader_;
    ProcessTree tree_{inventory_};
    MountTable mounts_;
    FileSystemMerger file_systems_{mounts_};
    std::vector<Renaming> renames_;
    std::set<std::tuple<ProcessNode*, uint32_t, Direction>> devices_used_;
    Job job_;
    std::optional<Level> level_;
    std::map<std::pair<std::string, int64_t>, Ticks> command_ends_; // by host and pid, as their launchers saw them
    ByDirection<uint64_t> overflowed_{};
    std::optional<std::string> overflowing_program_;
    bool is_past_process_limit_ = false;
};

} // namespace

Job load_job(const std::filesystem::path& input, const LoadOptions& options) {
    return load_recordings({&input, 1}, options);
}

Job load_recordings(std::span<const std::filesystem::path> inputs, const LoadOptions& options) {
    return JobBuilder(inputs, options).build();
}

} // namespace iogauge::analysis
