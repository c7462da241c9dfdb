#include "analysis/job.hpp"

#include "analysis/file_merger.hpp"
#include "analysis/processes.hpp"
#include "base/text.hpp"

#include <map>

namespace iogauge::analysis {
namespace {

using recording::Header;
using recording::ProcessFile;
using recording::Source;

uint64_t excess(uint64_t whole, uint64_t part) {
    return whole > part ? whole - part : 0;
}

// The bytes of the kinds that the kernel counts in rchar and wchar.
uint64_t accounted_bytes(const Totals& totals, Direction direction) {
    return kernel_flow(totals, direction).bytes - totals.message[direction].bytes - totals.unaccounted_bytes[direction];
}

class JobBuilder {
public:
    JobBuilder(const std::filesystem::path& input, const LoadOptions& options)
        : inventory_(take_inventory(input)), files_(options) {
        job_.directory = input;
        job_.errors = inventory_.errors;
        job_.unbegun = inventory_.unbegun;
        job_.start_realtime_ns = INT64_MAX;
        for (const Image& launcher : inventory_.launchers)
            job_.start_realtime_ns = std::min(job_.start_realtime_ns, launcher.header.start_realtime_ns);
        if (!inventory_.processes.empty())
            job_.start_realtime_ns =
                std::min(job_.start_realtime_ns, inventory_.processes.front().front().header.start_realtime_ns);
    }

    Job build() {
        for (const Image& launcher : inventory_.launchers)
            try_reading(launcher, [&](ProcessFile& file) { add_launcher(file); });
        for (const auto& images : inventory_.processes)
            add_process(images);
        for (ProcessRow& process : job_.processes)
            apply_parents_word(process);
        take_fate_from_command();
        if (job_.command.empty() && !job_.processes.empty())
            job_.command = {job_.processes.front().program};
        job_.files = files_.finish();
        compare_with_kernel();
        return std::move(job_);
    }

private:
    void try_reading(const Image& image, const std::function<void(ProcessFile&)>& add) {
        try {
            ProcessFile file(image.file);
            add(file);
        } catch (const recording::BadRecording& error) {
            job_.errors.emplace_back(error.what());
        }
    }

    [[nodiscard]] Timebase timebase_of(const Header& header) const {
        return {header.ns_per_tick, header.start_ticks,
                excess(header.start_realtime_ns, static_cast<uint64_t>(job_.start_realtime_ns))};
    }

    void add_launcher(ProcessFile& file) {
        const Header& header = file.header;
        job_.command = file.arguments;
        job_.mounts = file.mounts;
        job_.level = header.level;
        job_.fate = fate_of(header);
        job_.code = header.end_code;
        command_pids_.push_back(header.command_pid);
        job_.spilled_processes += header.spilled_processes;
        if (header.end_ticks != 0)
            job_.elapsed = timebase_of(header).moment(header.end_ticks);
        if (file.kernel_account.known != 0)
            kernel_bytes_ = file.kernel_account.bytes;
        const auto is_command = [&](const auto& images) { return images.front().header.pid == header.command_pid; };
        job_.command_unmeasured = job_.fate != Fate::running && header.spilled_processes == 0 && job_.errors.empty() &&
                                  std::none_of(inventory_.processes.begin(), inventory_.processes.end(), is_command);
        add_counters(file, several_ranks, false);
    }

    void add_process(const std::vector<Image>& images) {
        ProcessRow process;
        process.rank = static_cast<int>(job_.processes.size());
        for (const Image& image : images) {
            try_reading(image, [&](ProcessFile& file) {
                const Header& header = file.header;
                process.pid = header.pid;
                process.host = text_of(header.host);
                process.program = text_of(header.program);
                process.fate = fate_of(header);
                process.code = header.end_code;
                job_.source = header.source;
                job_.level = std::min(job_.level, header.level);
                merge(process.totals, add_counters(file, process.rank, process.fate == Fate::running));
            });
        }
        if (process.pid != 0)
            job_.processes.push_back(std::move(process));
    }

    Totals add_counters(ProcessFile& file, int rank, bool running) {
        const Header& header = file.header;
        Timebase timebase = timebase_of(header);
        Totals& totals = file.totals;
        convert_times(totals, timebase);
        if ((header.notes & recording::stdio_unhooked) != 0) {
            totals.buffer = totals.stream;
            file.library_totals.buffer = file.library_totals.stream;
        }
        merge(job_.totals, totals);
        job_.notes |= header.notes;
        job_.uncounted_calls += header.uncounted_calls;
        for (const recording::ChildEnd& end : file.child_ends)
            if (end.ending == recording::Ending::signalled)
                killed_[{std::string(text_of(header.host)), end.pid}] = end.code;

        // The loader reads each library's header, and the kernel the executable's.
        constexpr uint64_t for_each_program = 8192;
        constexpr uint64_t for_each_library = 1024;
        loaders_bytes_ += for_each_program * (1 + header.spilled_processes) + for_each_library * header.loaded_objects;
        for (const Direction direction : directions)
            explained_bytes_[direction] +=
                accounted_bytes(totals, direction) + accounted_bytes(file.library_totals, direction);
        explained_bytes_[writing] += header.own_bytes_written;

        Cost attributed;
        file.for_each_file([&](recording::FileData& data) {
            convert_times(data.counters, timebase);
            attributed += files_.add(rank, data, (header.notes & recording::used_io_uring) != 0);
        });
        // In a running process the two are read at different moments, and a difference means nothing.
        if (!running || (header.notes & recording::could_not_grow) != 0)
            add_remainder(rank, totals, attributed);
        return totals;
    }

    void add_remainder(int rank, const Totals& totals, const Cost& attributed) {
        Cost rest;
        for (const Direction direction : directions) {
            const Flow flow = kernel_flow(totals, direction);
            rest.bytes[direction] = excess(flow.bytes, attributed.bytes[direction]);
            rest.calls[direction] = excess(flow.calls - flow.errors, attributed.calls[direction]);
        }
        rest.opens = excess(totals.opens.successes(), attributed.opens);
        if (rest.bytes[reading] + rest.bytes[writing] + rest.opens != 0)
            files_.add_unattributed(rank, rest);
    }

    void apply_parents_word(ProcessRow& process) const {
        const auto killed = killed_.find({process.host, process.pid});
        if (killed != killed_.end() && process.fate == Fate::unknown) {
            process.fate = Fate::signalled;
            process.code = killed->second;
        }
    }

    // The process knows more than the launcher, which may have been killed, or have detached.
    void take_fate_from_command() {
        const auto command = std::find_if(job_.processes.begin(), job_.processes.end(), [&](const ProcessRow& process) {
            return command_pids_.empty() || process.pid == command_pids_.front();
        });
        if (command == job_.processes.end())
            return;
        command->is_the_command = true;
        if (job_.fate == Fate::unknown || job_.fate == Fate::detached || command->fate == Fate::immediate_exit) {
            job_.fate = command->fate;
            job_.code = command->code;
        }
    }

    void compare_with_kernel() {
        // The kernel's account holds only the processes that have been waited for.
        const auto is_running = [](const ProcessRow& process) { return process.fate == Fate::running; };
        if (!kernel_bytes_ || !job_.errors.empty() ||
            std::any_of(job_.processes.begin(), job_.processes.end(), is_running))
            return;
        UnseenBytes unseen{.kernel = *kernel_bytes_};
        for (const Direction direction : directions) {
            // Children that are reaped automatically drop out of the account, which then proves nothing.
            if (explained_bytes_[direction] > unseen.kernel[direction])
                return;
            unseen.unseen[direction] = unseen.kernel[direction] - explained_bytes_[direction];
        }
        unseen.more_than_the_loaders = unseen.unseen[reading] > loaders_bytes_ || unseen.unseen[writing] != 0;
        job_.unseen = unseen;
    }

    Inventory inventory_;
    FileMerger files_;
    Job job_;
    std::map<std::pair<std::string, int>, int> killed_; // the signal, by host and pid
    std::vector<int64_t> command_pids_;
    std::optional<ByDirection<uint64_t>> kernel_bytes_;
    ByDirection<uint64_t> explained_bytes_{};
    uint64_t loaders_bytes_ = 0;
};

} // namespace

Flow kernel_flow(const Totals& totals, Direction direction) {
    Flow sum;
    for (Flow flow :
         {totals.direct[direction], totals.socket[direction], totals.message[direction], totals.buffer[direction]})
        add_sums(sum, flow);
    return sum;
}

Job load_job(const std::filesystem::path& input, const LoadOptions& options) {
    return JobBuilder(input, options).build();
}

} // namespace iogauge::analysis
