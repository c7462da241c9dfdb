#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/darshan_symptoms.hpp"
#include "command/formats/darshan/counters.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/formats/darshan/datasets.hpp"
#include "command/formats/darshan/file_systems.hpp"
#include "command/formats/darshan/log.hpp"
#include "command/formats/darshan/lustre.hpp"

#include <climits>
#include <fmt/format.h>

namespace iogauge::formats::darshan {
namespace {

using analysis::Cost;
using analysis::Fate;
using analysis::FileDetail;
using analysis::HeatMap;
using analysis::Job;
using analysis::ProcessRow;
using analysis::several_ranks;

// A tiny log can claim any number of processes. Above this number, only processes that have records get a row.
constexpr int most_idle_rows = 32768;

struct Record {
    const std::string* path;
    int rank;
    Cost cost;
    analysis::PackedDetail detail;
    RecordTimes times;
    bool was_renamed = false;
};

// One module's record of a file, as far as the heat map and the ranks' totals need it.
struct Activity {
    RecordHead head;
    bool is_posix;
    ByDirection<uint64_t> calls;
    ByDirection<uint64_t> bytes;
    ByDirection<Interval> spans;
};

class JobReader {
public:
    JobReader(const std::filesystem::path& file, const analysis::LoadOptions& options)
        : log_(file), options_(options) {}

    Job read() {
        describe_job();
        for (const CounterModule& module : counter_modules)
            log_.read_counters(module, [&](RecordHead head, std::span<const uint64_t> words) {
                add_record(head, detail_of(module.family, words));
            });
        // The counters are useful by themselves, so damage in the remaining modules is reported but is not fatal.
        salvage([&] { read_stripes(log_, options_, job_.stripes); });
        analysis::DatasetMerger datasets(options_.per_rank);
        salvage([&] { read_datasets(log_, datasets); });
        job_.datasets = datasets.finish();
        salvage([&] { read_posix_calls(); });
        salvage([&] { log_.read_calls(Module::dxt_mpiio, note_host(), [](const TracedCall&) {}); });
        salvage([&] { read_heat(); });
        salvage([&] { log_.check_skipped_modules(); });
        job_.remarks = log_.remarks();
        job_.has_skipped_io = log_.has_skipped_io();
        count_time_above_posix();
        make_file_rows();
        make_process_rows();
        if (options_.heat && job_.is_timed() && job_.heat.ranks.empty())
            make_up_heat();
        add_remarks();
        return std::move(job_);
    }

private:
    template <class Read>
    void salvage(Read read) {
        try {
            read();
        } catch (const recording::BadRecording& error) {
            if (job_.errors.empty())
                job_.errors.emplace_back(error.what());
        }
    }

    void describe_job() {
        const JobRecord& record = log_.job();
        job_.command = record.command;
        // If two mounts have the same mount point, the first applies in a Darshan log but the last in a Job, so the
        // order is reversed.
        for (auto mount = record.mounts.rbegin(); mount != record.mounts.rend(); ++mount)
            job_.mounts.push_back({mount->first, mount->second});
        job_.level = record.timed ? Level::time : Level::count;
        job_.start_realtime_ns = record.start_realtime_ns;
        job_.elapsed = record.elapsed;
        job_.holds.sync_time_and_mappings = job_.holds.failures_and_closes = job_.holds.mpi_calls = false;
        analysis::PartialLayers& partial = job_.partial_layers.emplace();
        for (const auto& [module, layer, is_trace] : layer_modules)
            if (log_.is_partial(module))
                (is_trace ? partial.traces : partial.counters).insert(layer);
        job_.is_partial = record.killed || !partial.counters.empty();
        job_.fate = record.killed ? Fate::unknown : Fate::untold;
        job_.user_id = record.uid;
        job_.scheduler.id = std::to_string(record.id);
        for (std::string line : record.metadata)
            job_.labels.emplace_back("metadata", line.replace(line.find('='), 1, " = "));
    }

    void add_record(RecordHead head, FileDetail detail) {
        const FileCounters& counters = detail.counters;
        const Cost cost = cost_of_record(detail);
        detail.record_id = head.id;
        const bool keeps_detail = options_.details || options_.symptoms;
        records_.push_back({&log_.name(head.id), head.rank, cost,
                            keeps_detail ? analysis::PackedDetail(detail) : analysis::PackedDetail(),
                            times_of_record(detail, head.rank, log_.job().processes)});
        records_.back().was_renamed = counters.dup_map_sync_rename.rename_sources != 0;
        impossible_records_ += has_impossible_sums(detail);
        if (counters.has_layer[IoLayer::mpiio] && !has_impossible_sums(detail))
            mpiio_times_[records_.back().path] += counters.cost(IoLayer::mpiio, 0).time;
        mappings_ += counters.dup_map_sync_rename.mmaps;

        const Totals totals = totals_of_record(detail);
        merge(job_.totals, totals);
        const bool is_shared = head.rank == several_ranks && log_.job().processes > 1;
        if (!is_shared)
            merge(processes_[std::max(head.rank, 0)].totals, totals);
        has_shared_ |= is_shared && !counters.has_layer[IoLayer::mpiio];
        if (counters.has_layer[IoLayer::mpiio] || cost.calls[reading] + cost.calls[writing] == 0 ||
            !(is_shared || options_.heat))
            return;
        const auto span = [&](Direction direction) {
            return counters.has_layer[IoLayer::posix] ? counters.transfers[direction].span
                                                      : counters.stream.transfers[direction].span;
        };
        activities_.push_back(
            {head, counters.has_layer[IoLayer::posix], cost.calls, cost.bytes, {span(reading), span(writing)}});
    }

    std::function<void(RecordHead, const std::string&)> note_host() {
        return [this](RecordHead head, const std::string& host) { processes_[head.rank].host = host; };
    }

    void read_posix_calls() {
        ByDirection<Flow>* flows = nullptr;
        int rank = 0;
        log_.read_calls(
            Module::dxt_posix,
            [&](RecordHead head, const std::string& host) {
                note_host()(head, host);
                rank = head.rank;
                flows = &traced_[head.id][rank];
            },
            [&](const TracedCall& call) {
                add_sums((*flows)[call.direction], Flow{1, call.bytes(), call.time().length()});
                if (options_.heat)
                    traced_heat_.add(rank, call.time(), call.direction, call.bytes());
            });
    }

    // The MPI-IO heat map is skipped, because the POSIX heat map already includes its bytes.
    [[nodiscard]] bool is_wanted_heat(RecordHead head) const {
        return options_.heat && (head.id == posix_heat_ || head.id == stdio_heat_);
    }

    // The log does not say when in a bin its bytes moved, so no column is finer than a bin, and each bin stays whole.
    void read_heat() {
        if (options_.heat)
            log_.read_heat([&](RecordHead head, Direction, Interval bin, uint64_t) {
                if (is_wanted_heat(head))
                    job_.heat.column_ns = std::max(job_.heat.column_ns, bin.length());
            });
        log_.read_heat([&](RecordHead head, Direction direction, Interval bin, uint64_t bytes) {
            const uint64_t middle = bin.start + bin.length() / 2;
            if (is_wanted_heat(head))
                job_.heat.add(head.rank, {middle, middle}, direction, bytes);
        });
    }

    [[nodiscard]] Interval within_job(Interval span) const {
        const uint64_t end = job_.elapsed.value_or(UINT64_MAX);
        return {std::min(span.start, end), std::min(std::max(span.start, span.end), end)};
    }

    void gather_symptoms() {
        std::vector<analysis::LayerRecord> layers;
        layers.reserve(records_.size());
        for (const Record& record : records_)
            layers.push_back({*record.path, record.rank, &record.detail});
        job_.symptoms = analysis::symptoms_of(job_, layers, log_.job().processes);
    }

    void count_time_above_posix() {
        for (const Record& record : records_)
            if (const auto above = mpiio_times_.find(record.path); above != mpiio_times_.end())
                above->second = analysis::excess(above->second, record.cost.time);
        for (const auto& [path, time] : mpiio_times_)
            job_.mpiio_time_above_posix += time;
    }

    void make_file_rows() {
        std::stable_sort(records_.begin(), records_.end(), [](const Record& a, const Record& b) {
            return std::tie(*a.path, a.rank) < std::tie(*b.path, b.rank);
        });
        if (options_.symptoms)
            gather_symptoms();
        FileSystemSums file_systems(job_);
        while (!records_.empty()) {
            const Record& first = records_.front();
            const auto end = std::find_if(records_.begin(), records_.end(), [&](const Record& record) {
                return *record.path != *first.path || (options_.per_rank && record.rank != first.rank);
            });
            analysis::FileRow& row = job_.files.emplace_back();
            row.path = *first.path;
            row.rank = first.rank == (end - 1)->rank ? first.rank : several_ranks;
            std::vector<RecordTimes> times;
            std::for_each(records_.begin(), end, [&](const Record& record) {
                row.cost += record.cost;
                row.final_path_is_unknown |= record.was_renamed;
                times.push_back(record.times);
            });
            file_systems.add(row, times);
            if (options_.details && end - records_.begin() > 1) {
                analysis::DetailMerger merger;
                std::for_each(records_.begin(), end,
                              [&](const Record& record) { merger.add(record.rank, record.detail.unpack()); });
                row.detail = analysis::PackedDetail(merger.finish());
            } else if (options_.details) {
                row.detail = first.detail;
            }
            records_.erase(records_.begin(), end);
        }
        file_systems.finish();
        std::sort(job_.files.begin(), job_.files.end(), analysis::costs_more);
    }

    // Null unless DXT has every call of the record.
    [[nodiscard]] const std::map<int, ByDirection<Flow>>* whole_trace_of(const Activity& activity) const {
        const auto traced = traced_.find(activity.head.id);
        if (!activity.is_posix || traced == traced_.end())
            return nullptr;
        for (const Direction direction : directions) {
            Flow sum;
            for (const auto& [rank, flows] : traced->second)
                add_sums(sum, flows[direction]);
            if (sum.calls != activity.calls[direction] || sum.bytes != activity.bytes[direction])
                return nullptr;
        }
        return &traced->second;
    }

    // A record that is summed over ranks does not say what each rank did, so the ranks' totals are taken from the
    // file's DXT trace if that is complete.
    void share_out_transfers() {
        for (const Activity& activity : activities_) {
            if (activity.head.rank != several_ranks || log_.job().processes == 1)
                continue;
            const auto* traced = whole_trace_of(activity);
            lacks_transfers_ |= !traced;
            if (!traced)
                continue;
            for (const auto& [rank, flows] : *traced)
                add_sums(processes_[rank].totals.direct, flows);
            traced_[activity.head.id].clear();
        }
    }

    void make_process_rows() {
        share_out_transfers();
        const JobRecord& record = log_.job();
        // The log of a killed process covers only its own rank, so the other ranks are missing rather than idle.
        const bool lists_all = record.processes <= most_idle_rows && (!record.killed || processes_.empty());
        for (int rank = 0; lists_all && rank < record.processes; ++rank)
            processes_[rank];
        if (processes_.empty())
            processes_[0];
        job_.processes.reserve(processes_.size());
        int next_rank = 0;
        const auto skip_to = [&](int rank) {
            if (rank > next_rank && record.killed)
                job_.missing_ranks.push_back({next_rank, rank - 1});
            else
                job_.unlisted_processes += rank - next_rank;
        };
        for (; !processes_.empty(); processes_.erase(processes_.begin())) {
            auto& [rank, row] = *processes_.begin();
            skip_to(rank);
            next_rank = rank + 1;
            row.rank = rank;
            row.program = job_.command.empty() ? "" : std::filesystem::path(job_.command[0]).filename().string();
            row.program.resize(std::min<size_t>(row.program.size(), NAME_MAX));
            row.fate = job_.fate;
            row.is_the_command = record.killed || record.processes == 1;
            row.lacks_shared_files = lacks_transfers_;
            job_.processes.push_back(std::move(row));
        }
        skip_to(record.processes);
    }

    void make_up_heat() {
        job_.heat = std::move(traced_heat_);
        HeatMap shared;
        for (const Activity& activity : activities_) {
            if (activity.is_posix && traced_.contains(activity.head.id))
                continue;
            for (const Direction direction : directions) {
                job_.heat_is_estimated |= activity.bytes[direction] != 0;
                (activity.head.rank == several_ranks ? shared : job_.heat)
                    .add(activity.head.rank, within_job(activity.spans[direction]), direction,
                         activity.bytes[direction]);
            }
        }
        const uint64_t ranks = job_.processes.size();
        for (const HeatMap::Cell& cell : shared.ranks[several_ranks]) {
            const ByDirection<uint64_t>& bytes = cell.bytes;
            const Interval span{cell.column * shared.column_ns, (cell.column + 1) * shared.column_ns - 1};
            for (uint64_t index = 0; index < ranks; ++index)
                for (const Direction direction : directions)
                    job_.heat.add(job_.processes[index].rank, span, direction,
                                  bytes[direction] / ranks + (index < bytes[direction] % ranks));
        }
    }

    void add_remarks() {
        const auto remark = [&](bool applies, std::string text) {
            if (applies)
                job_.remarks.push_back(std::move(text));
        };
        remark(true, "a Darshan log counts no closes, failed calls, pipes or sockets; it counts the time of syncs as "
                     "writing, and streams by the program's calls");
        remark(mappings_ != 0, "files were mapped; how much was mapped, read or written through mmap is unknown");
        remark(impossible_records_ != 0,
               fmt::format("{} of the log's records {} a negative or impossible count or time, which totals leave out",
                           impossible_records_, impossible_records_ == 1 ? "has" : "have"));
        remark(has_shared_, fmt::format("files that all ranks used have one merged record, of rank -1; the totals of "
                                        "single ranks leave out {}",
                                        lacks_transfers_ ? "such files" : "the metadata calls and syncs on them"));
        remark(job_.unlisted_processes != 0,
               fmt::format("{} more processes have no record of their own, and no row", job_.unlisted_processes));
        remark(job_.heat_is_estimated, "the log has no heat map, so that of untraced files is an estimate: their bytes "
                                       "are spread evenly from the first call to the last, and over the ranks that "
                                       "share a record");
    }

    Log log_;
    const analysis::LoadOptions& options_;
    const uint64_t posix_heat_ = id_of("heatmap:POSIX");
    const uint64_t stdio_heat_ = id_of("heatmap:STDIO");
    Job job_;
    std::deque<Record> records_;
    std::map<const std::string*, uint64_t> mpiio_times_; // by path
    std::deque<Activity> activities_;
    std::map<int, ProcessRow> processes_;
    std::map<uint64_t, std::map<int, ByDirection<Flow>>> traced_; // by record id and rank
    HeatMap traced_heat_;
    size_t impossible_records_ = 0;
    uint64_t mappings_ = 0;
    bool has_shared_ = false;
    bool lacks_transfers_ = false;
};

} // namespace
} // namespace iogauge::formats::darshan

namespace iogauge::formats {

analysis::Job read_darshan(const std::filesystem::path& file, const analysis::LoadOptions& options) {
    return darshan::JobReader(file, options).read();
}

} // namespace iogauge::formats
