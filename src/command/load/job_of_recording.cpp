// Merges a recording's files into a Job, by handing each file to the merger of each kind of data.
#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/symptoms.hpp"
#include "command/analysis/trace/recorded_trace.hpp"
#include "command/load/job_outcome.hpp"
#include "command/load/kernel_check.hpp"
#include "command/load/read_ahead.hpp"
#include "core/base/text.hpp"

namespace iogauge::analysis {
namespace {

using recording::Header;
using recording::ProcessFile;

// The file's totals must be in nanoseconds already.
ProgramFacts facts_of(const ProcessFile& file, const Timebase& timebase) {
    ProgramFacts facts{file.totals, {}, timebase.moments({file.header.start_ticks, file.header.end_ticks})};
    for (const auto& [slot, totals] : file.totals_by_thread)
        convert_times(facts.threads.emplace_back(totals), timebase);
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

class JobBuilder {
public:
    JobBuilder(const std::filesystem::path& input, const LoadOptions& options)
        : options_(options), inventory_(take_inventory(input)), files_(options), sites_(options.per_rank),
          regions_(options.per_rank), reader_(inventory_.in_merging_order()) {
        job_.directory = input;
        job_.holds.unused_layers = job_.has_chosen_level = job_.expects_kernel_account = true;
        job_.errors = inventory_.errors;
        job_.unbegun = inventory_.unbegun;
        job_.missing_ranks = inventory_.missing_ranks;
        job_.launcher_programs = inventory_.job_launchers.size();
        job_.start_realtime_ns = inventory_.start_realtime_ns();
    }

    Job build() {
        read_next(inventory_.launchers.size(), [&](ProcessFile& file) { add_launcher(file); });
        read_next(inventory_.job_launchers.size(), [](ProcessFile&) {});
        for (const ProcessImages& process : inventory_.processes)
            add_process(process);
        outcome_.finish();
        if (job_.command.empty() && !job_.processes.empty())
            job_.command = {job_.processes.front().program};
        else if (job_.command.empty() && overflowing_program_)
            job_.command = {*overflowing_program_};
        if (job_.is_empty() && job_.errors.empty() && job_.unbegun.empty())
            throw recording::BadRecording(
                job_.directory, job_.launcher_programs != 0 ? "it holds only the job's launcher, whose I/O is left out"
                                                            : "it holds no process");
        job_.files = files_.finish();
        job_.has_untied_calls =
            job_.spilled_processes == 0 &&
            (job_.notes & (recording::file_limit_reached | recording::detail_lost)) == 0 &&
            std::ranges::any_of(job_.files, [](const FileRow& row) { return row.path == recording::other_files; });
        job_.sites = sites_.finish();
        job_.regions = regions_.finish();
        if (options_.symptoms)
            job_.symptoms = symptoms_.finish(job_.mpi.size());
        job_.remarks = trace_stops_.notes();
        if (is_past_process_limit_)
            job_.remarks.emplace_back("the job had more processes on a node than IOGAUGE_MAX_PROCESSES; the further "
                                      "ones are not counted as processes, and share the row (other files)");
        if (options_.waits && job_.level >= Level::log && !job_.mpi.empty())
            if (const auto trace = open_recorded_trace(job_.directory, {}))
                job_.waits = find_waits(*trace);
        job_.unread_files = job_.errors.size();
        if (job_.errors.empty())
            job_.unseen = kernel_check_.result();
        return std::move(job_);
    }

private:
    void read_next(size_t count, const std::function<void(ProcessFile&)>& add) {
        for (; count != 0; --count) {
            try {
                ProcessFile file = reader_.next();
                prepare(file);
                add(file);
            } catch (const recording::BadRecording& error) {
                job_.errors.emplace_back(error.what());
            }
            if (options_.progress)
                options_.progress(reader_.done(), reader_.size());
        }
    }

    // What every file contributes, whoever wrote it.
    void prepare(ProcessFile& file) {
        const Header& header = file.header;
        convert_times(file.totals, timebase_of(header));
        if ((header.notes & recording::stdio_unhooked) != 0) {
            file.totals.buffer = file.totals.stream;
            file.library_totals.buffer = file.library_totals.stream;
        }
        kernel_check_.add_recorded(file);
        outcome_.add_child_ends(file);
    }

    [[nodiscard]] Timebase timebase_of(const Header& header) const {
        return analysis::timebase_of(header, job_.start_realtime_ns);
    }

    void add_launcher(ProcessFile& file) {
        const Header& header = file.header;
        // Under plain LD_PRELOAD there is no launcher, but processes past a limit share a file of this kind.
        if (file.arguments.empty() && header.command_pid == 0) {
            overflowing_program_ = text_of(header.program);
            job_.level = std::min(job_.level, header.level);
            is_past_process_limit_ = (header.notes & recording::detail_lost) == 0;
            return add_counters(file, several_ranks, false);
        }
        outcome_.add_launcher(file);
        kernel_check_.add_kernel_account(file.kernel_account);
        if ((header.notes & recording::outlived) != 0)
            kernel_check_.give_up();
        add_counters(file, several_ranks, false);
    }

    void add_process(const ProcessImages& images) {
        ProcessRow process;
        process.rank = images.rank;
        read_next(images.images.size(), [&](ProcessFile& file) {
            const Header& header = file.header;
            process.pid = header.pid;
            process.host = text_of(header.host);
            process.program = text_of(header.program);
            process.fate = fate_of(header);
            process.code = header.end_code;
            job_.source = header.source;
            job_.level = std::min(job_.level, header.level);
            outcome_.add_program(header);
            merge(process.totals, own_totals(file, timebase_of(header)));
            add_counters(file, process.rank, process.fate == Fate::running);
            // One that outlived the command is not in the kernel's account.
            if (outcome_.outlived_command(header))
                kernel_check_.give_up();
            regions_.add(process.rank, file, timebase_of(header), outcome_.end_seen_by_launcher(header));
            trace_stops_.add(header, timebase_of(header));
            if (options_.sites)
                sites_.add(process.rank, file, timebase_of(header));
            if (options_.heat)
                job_.heat.add(process.rank, file, timebase_of(header));
            if (file.mpi)
                add_mpi(file, process);
        });
        if (images.images.back().became_launcher)
            process.fate = Fate::became_launcher;
        if (images.images.back().packed_while_running && process.fate == Fate::unknown)
            process.fate = Fate::collected_early;
        // The kernel's account holds only the processes that have been waited for.
        if (process.fate == Fate::running)
            kernel_check_.give_up();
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

    void add_counters(const ProcessFile& file, int rank, bool running) {
        const Header& header = file.header;
        const Timebase timebase = timebase_of(header);
        merge(job_.totals, file.totals);
        job_.notes |= header.notes;
        job_.spilled_processes += header.spilled_processes;
        job_.uncounted_calls += header.uncounted_calls;
        const bool takes_symptoms = options_.symptoms && rank != several_ranks;
        Cost attributed;
        file.for_each_file([&](recording::FileData& data) {
            convert_times(data.counters, timebase);
            attributed += files_.add(rank, data, (header.notes & recording::used_io_uring) != 0);
            if (takes_symptoms)
                symptoms_.add_file(rank, file.mpi.has_value(), data);
        });
        if (takes_symptoms)
            symptoms_.end_program(rank, file.mpi.has_value(), facts_of(file, timebase));
        // In a running process the two are read at different moments, and a difference means nothing.
        if (!running || (header.notes & recording::detail_lost) != 0 || header.spilled_processes != 0)
            files_.add_remainder(rank, file.totals, attributed);
    }

    const LoadOptions& options_;
    Inventory inventory_;
    FileMerger files_;
    CallSiteMerger sites_;
    RegionMerger regions_;
    SymptomCollector symptoms_;
    TraceStops trace_stops_;
    ReadAhead reader_;
    KernelCheck kernel_check_;
    Job job_;
    JobOutcome outcome_{job_, inventory_};
    std::optional<std::string> overflowing_program_;
    bool is_past_process_limit_ = false;
};

} // namespace

Job load_job(const std::filesystem::path& input, const LoadOptions& options) {
    return JobBuilder(input, options).build();
}

} // namespace iogauge::analysis
