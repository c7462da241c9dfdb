#include "command/load/joined_jobs.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/symptoms.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

template <class Items>
void append(Items& into, Items& more) {
    std::ranges::move(more, std::back_inserter(into));
}

void join_coverage(Coverage& into, const Coverage& more) {
    into.io |= more.io;
    into.mpi_calls |= more.mpi_calls;
    into.only_message_bytes |= more.only_message_bytes;
    for (bool Coverage::*held : {&Coverage::file_counters, &Coverage::unused_layers, &Coverage::sync_time_and_mappings,
                                 &Coverage::operations, &Coverage::failures_and_closes, &Coverage::mpi_bytes,
                                 &Coverage::datasets, &Coverage::brought_in, &Coverage::faults})
        into.*held &= more.*held;
}

void join_omissions(Omissions& into, Omissions& more) {
    for (bool Omissions::*lack :
         {&Omissions::command_unmeasured, &Omissions::is_partial, &Omissions::has_skipped_io,
          &Omissions::is_part_of_recording, &Omissions::spawned_unmeasured, &Omissions::has_untied_calls})
        into.*lack |= more.*lack;
    for (uint64_t Omissions::*count :
         {&Omissions::launcher_programs, &Omissions::unaccounted_programs, &Omissions::unchecked_processes,
          &Omissions::lost_files, &Omissions::uncounted_calls, &Omissions::spilled_processes,
          &Omissions::unlisted_processes, &Omissions::unread_files})
        into.*count += more.*count;
    into.notes |= more.notes;
    append(into.bypasses, more.bypasses);
    append(into.errors, more.errors);
    append(into.unbegun, more.unbegun);
    for (std::string& remark : more.remarks)
        if (std::ranges::count(into.remarks, remark) == 0)
            into.remarks.push_back(std::move(remark));
}

// How ranks compared cannot be worked out from the comparisons that each job made.
PackedDetail joined(const PackedDetail& one, const PackedDetail& other) {
    if (one.is_empty() || other.is_empty())
        return one.is_empty() ? other : one;
    DetailMerger merger;
    merger.add(several_ranks, one.unpack());
    merger.add(several_ranks, other.unpack());
    FileDetail detail = merger.finish();
    for (const Event& counter : all_events())
        if (std::string_view(counter.name).find("_RANK") != std::string_view::npos && !detail.stated_bits(counter))
            detail.state_as_unknown(counter);
    return PackedDetail(detail);
}

class Joiner {
public:
    Joiner(const Job& earliest, const LoadOptions& options) : options_(options), regions_(options.per_rank) {
        static_cast<JobDescription&>(job_) = earliest;
        job_.holds = earliest.holds;
        job_.mounts = {};
        job_.use = {};
        job_.has_chosen_level = false;
        job_.summed_lives = 0;
        job_.mpiio_time_above_posix = 0;
    }

    // Jobs must come in the order of their starts.
    void add(Job& more) {
        const bool knows_starts = job_.start_realtime_ns > 0;
        const uint64_t start = knows_starts ? more.start_realtime_ns - job_.start_realtime_ns : 0;
        span_ = {start, start + more.elapsed.value_or(0)};
        add_description(more);
        join_omissions(job_, more);
        add_mounts(more);
        merge(job_.totals, more.totals);
        add_processes(more);
        add_files(more);
        add_file_systems(more);
        add_heat(more);
        add_analyses(more);
        spans_.push_back(span_);
    }

    Job finish(size_t inputs) {
        job_.time_between_inputs = gaps_between(spans_);
        std::ranges::stable_sort(job_.processes, {}, &ProcessRow::rank);
        for (auto& [number, rank] : ranks_)
            job_.mpi.push_back(std::move(rank));
        find_missing_ranks();
        set_times(
            file_times_, [&](size_t index) -> auto& { return job_.files[index].busy_time; });
        set_times(
            system_times_, [&](size_t index) -> auto& { return job_.file_systems[index].bandwidth.time; });
        set_times(
            job_times_, [&](size_t) -> auto& { return job_.bandwidth.time; });
        std::ranges::sort(job_.files, costs_more);
        std::ranges::stable_sort(job_.sites, std::greater(), &CallSiteRow::time);
        job_.regions = regions_.finish();
        job_.datasets = datasets_.finish();
        if (symptoms_)
            job_.symptoms = std::make_shared<const Symptoms>(std::move(*symptoms_));
        job_.remarks.insert(job_.remarks.begin(),
                            fmt::format("{} inputs are added up, with equal ranks together; the command shown is the "
                                        "earliest one's",
                                        inputs));
        return std::move(job_);
    }

private:
    void add_description(Job& more) {
        // What one input holds and another does not is only a part of the whole.
        job_.is_partial |= job_.holds.io != more.holds.io;
        lacks_mpi_calls_ |= !more.holds.mpi_calls;
        join_coverage(job_.holds, more.holds);
        if (lacks_mpi_calls_ && !(ranks_.empty() && more.mpi.empty()))
            job_.is_partial = true;
        job_.level = std::min(job_.level, more.level);
        job_.add_source(more.source);
        job_.elapsed = job_.elapsed && more.elapsed ? std::optional(std::max(*job_.elapsed, span_.end)) : std::nullopt;
        job_.summed_lives = job_.summed_lives.value_or(0) + more.running_time().value_or(0) * more.process_count();
        job_.mpiio_time_above_posix += more.mpiio_time_above_posix;
        if (job_.fate != more.fate || job_.code != more.code)
            job_.fate = job_.fate == Fate::running || more.fate == Fate::running ? Fate::running : Fate::untold;
        if (more.fault_delay.time > job_.fault_delay.time)
            job_.fault_delay = more.fault_delay;
        if (job_.scheduler.id != more.scheduler.id)
            job_.scheduler = {};
        if (job_.user_id != more.user_id)
            job_.user_id.reset();
        append(missing_ranks_, more.missing_ranks);
    }

    void add_mounts(const Job& more) {
        mounts_.clear();
        for (const recording::Mount& mount : more.mounts) {
            const auto [known, is_new] = mount_indices_.try_emplace({mount.point, mount.type}, job_.mounts.size());
            if (is_new)
                job_.mounts.push_back(mount);
            mounts_.push_back(known->second);
        }
    }

    [[nodiscard]] std::optional<uint32_t> mount_for(std::optional<uint32_t> own) const {
        return own ? std::optional(mounts_[*own]) : std::nullopt;
    }

    void add_processes(Job& more) {
        for (ProcessRow& process : more.processes) {
            process.parent_row.reset();
            process.is_the_command = false;
            if (process.start)
                *process.start += span_.start;
        }
        append(job_.processes, more.processes);
        for (MpiRank& rank : more.mpi) {
            rank.data.process.run = Timebase{.origin_ns = span_.start}.moments(rank.data.process.run);
            rank.last_run_end += span_.start;
            if (const auto [known, is_new] = ranks_.try_emplace(rank.rank, rank); !is_new)
                known->second.add(rank);
        }
    }

    // The logs of a killed job hold one rank each, and each takes the others for missing.
    void find_missing_ranks() {
        std::ranges::sort(missing_ranks_, {}, &RankRange::first);
        int next = 0;
        for (const auto& [first, last] : missing_ranks_) {
            next = std::max(next, first);
            auto present = std::ranges::lower_bound(job_.processes, next, {}, &ProcessRow::rank);
            for (; next <= last; ++present) {
                const int end = present == job_.processes.end() ? last + 1 : std::min(present->rank, last + 1);
                if (end > next)
                    job_.missing_ranks.push_back({next, end - 1});
                next = std::max(next, end + (end <= last));
                if (present == job_.processes.end())
                    break;
            }
        }
    }

    void add_times(SlowestTimes& times, size_t index, const ByDirection<uint64_t>& time) const {
        for (const Direction direction : directions)
            times.add(0, 2 * index + direction, {0, time[direction], span_});
    }

    template <class TimesOf>
    static void set_times(SlowestTimes& times, TimesOf times_of) {
        const std::vector<uint64_t> slowest = times.finish();
        for (size_t key = 0; key < slowest.size(); ++key)
            times_of(key / 2)[key % 2] = slowest[key];
    }

    void add_files(Job& more) {
        for (; !more.files.empty(); more.files.pop_front()) {
            FileRow& row = more.files.front();
            row.mount = mount_for(row.mount);
            row.steps = {};
            if (!row.detail.is_empty() && span_.start != 0) {
                FileDetail detail = row.detail.unpack();
                convert_times(detail.counters, {.origin_ns = span_.start});
                row.detail = PackedDetail(detail);
            }
            const auto [known, is_new] =
                file_indices_.try_emplace({row.path, options_.per_rank ? row.rank : 0}, job_.files.size());
            add_times(file_times_, known->second, row.busy_time);
            if (is_new) {
                job_.files.push_back(std::move(row));
                continue;
            }
            FileRow& sum = job_.files[known->second];
            sum.cost += row.cost;
            sum.rank = sum.rank == row.rank ? row.rank : several_ranks;
            sum.mount = sum.mount ? sum.mount : row.mount;
            sum.detail = joined(sum.detail, row.detail);
            append(sum.final_paths, row.final_paths);
            sum.final_path_is_unknown |= row.final_path_is_unknown || sum.final_path != row.final_path;
            for (std::string* name : {&sum.final_path, &row.final_path})
                if (sum.final_path_is_unknown && !name->empty())
                    sum.final_paths.push_back(std::exchange(*name, {}));
        }
        append(job_.unlisted_names, more.unlisted_names);
        job_.stripes.is_partial |= more.stripes.is_partial;
        for (auto& [path, layouts] : more.stripes.by_path) {
            append(job_.stripes.by_path[path], layouts);
            if (!options_.per_rank)
                merge_ranks(job_.stripes.by_path[path]);
        }
    }

    void add_file_systems(const Job& more) {
        for (const FileSystem& system : more.file_systems) {
            const auto mount = mount_for(system.mount);
            const auto [known, is_new] = system_indices_.try_emplace({mount, system.kind}, job_.file_systems.size());
            if (is_new)
                job_.file_systems.push_back({mount, system.kind, system.is_waited_on});
            FileSystem& sum = job_.file_systems[known->second];
            sum.cost += system.cost;
            add_sums(sum.operations, system.operations);
            add_sums(sum.bandwidth.bytes, system.bandwidth.bytes);
            add_times(system_times_, known->second, system.bandwidth.time);
        }
        add_sums(job_.bandwidth.bytes, more.bandwidth.bytes);
        add_times(job_times_, 0, more.bandwidth.time);
    }

    void add_heat(const Job& more) {
        job_.heat_is_estimated |= more.heat_is_estimated;
        for (const auto& [rank, cells] : more.heat.ranks) {
            for (const HeatMap::Cell& cell : cells) {
                const uint64_t start = span_.start + cell.column * more.heat.column_ns;
                const uint64_t end = start + more.heat.column_ns;
                job_.heat.add(rank, {start, more.elapsed ? std::clamp(span_.end, start, end) : end}, cell);
            }
        }
    }

    void add_analyses(Job& more) {
        for (const RegionRow& row : more.regions)
            regions_.add(row);
        append(job_.sites, more.sites);
        append(job_.dataset_sites, more.dataset_sites);
        for (DatasetRow& row : more.datasets) {
            row.times_by_process.clear(); // The processes have new rows.
            datasets_.add(std::move(row));
        }
        if (more.waits)
            append(job_.waits ? *job_.waits : job_.waits.emplace(), *more.waits);
        if (more.symptoms)
            analysis::join(symptoms_ ? *symptoms_ : symptoms_.emplace(), *more.symptoms, span_.start >= latest_end_);
        latest_end_ = std::max(latest_end_, span_.end);
    }

    const LoadOptions& options_;
    Job job_;
    Interval span_;                // of the job that is being added
    std::vector<uint32_t> mounts_; // the same job's, as indices into the joined ones
    std::vector<Interval> spans_;
    uint64_t latest_end_ = 0;
    bool lacks_mpi_calls_ = false;
    std::vector<RankRange> missing_ranks_;
    std::map<int, MpiRank> ranks_;
    std::map<std::pair<std::string, std::string>, uint32_t> mount_indices_;
    std::map<std::pair<std::string, int>, size_t> file_indices_;
    std::map<std::pair<std::optional<uint32_t>, FileKind>, size_t> system_indices_;
    SlowestTimes file_times_;
    SlowestTimes system_times_;
    SlowestTimes job_times_;
    RegionMerger regions_;
    DatasetMerger datasets_{options_.per_rank};
    std::optional<Symptoms> symptoms_;
};

} // namespace

Job join(std::vector<Job> jobs, const LoadOptions& options) {
    if (const auto empty = std::ranges::find_if(jobs, &Job::is_empty); empty != jobs.end())
        return std::move(*empty);
    std::ranges::stable_sort(jobs, {}, &Job::start_realtime_ns);
    Joiner joiner(jobs.front(), options);
    for (Job& job : jobs)
        joiner.add(job);
    return joiner.finish(jobs.size());
}

} // namespace iogauge::analysis
