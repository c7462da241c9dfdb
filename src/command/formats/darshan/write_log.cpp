#include "command/analysis/file_merger.hpp"
#include "command/analysis/mount_table.hpp"
#include "command/analysis/utfcpp.hpp"
#include "command/formats/darshan/counters.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/formats/darshan/gaps.hpp"
#include "command/formats/darshan/lustre.hpp"
#include "command/formats/darshan/write_timelines.hpp"

#include <charconv>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>
#include <sys/stat.h>
#include <unordered_set>

namespace iogauge::formats::darshan {
namespace {

using analysis::FileDetail;
using analysis::FileRow;
using analysis::Job;
using analysis::several_ranks;

struct Header {
    char version[8] = "3.41";
    uint64_t magic = darshan::magic;
    uint64_t compression = 0; // zlib
    uint64_t partial = 0;
    Extent names;
    std::array<Extent, max_modules> modules{};
    std::array<uint32_t, max_modules> versions{};
};
static_assert(sizeof(Header) == 1328);

std::string cut_to(std::string text, size_t size) {
    if (text.size() > size)
        text.erase(utf8::find_invalid(text.begin(), text.begin() + static_cast<ptrdiff_t>(size)), text.end());
    return text;
}

std::string stored_name(std::string_view path) {
    return cut_to(escaped(path), longest_name);
}

bool is_left_out_by_darshan(std::string_view path) {
    constexpr std::string_view folders[] = {"/etc/", "/dev/",  "/usr/", "/bin/",  "/boot/", "/lib/",
                                            "/opt/", "/sbin/", "/sys/", "/proc/", "/var/"};
    constexpr std::string_view nameless[] = {"(pipes)", "(sockets)", "(other descriptors)"};
    const bool is_burst_buffer = path.starts_with("/var/opt/cray/dws/mounts/");
    return std::ranges::count(nameless, path) != 0 ||
           (!is_burst_buffer && std::ranges::any_of(folders, [&](auto folder) { return path.starts_with(folder); }));
}

class LogWriter {
public:
    LogWriter(std::ostream& out, const Job& job, const analysis::Trace* trace) : out_(out), job_(job), trace_(trace) {
        ranks_ = std::max<size_t>(analysis::rank_count(job), 1);
        // The elapsed time must not be 0, because PyDarshan divides by it.
        elapsed_ = std::max<uint64_t>(job.elapsed.value_or(trace ? trace->end : 0), 1000);
        for (const FileRow& row : job.files)
            add_row(row);
        std::stable_sort(rows_.begin(), rows_.end(), [](const FileRow* a, const FileRow* b) {
            return std::tie(a->path, a->rank) < std::tie(b->path, b->rank);
        });
        add_layouts();
        if (trace)
            add_traced_files();
    }

    Losses write() {
        write_header();
        write_region([&](RegionWriter& region) { write_job(region); });
        header_.names = write_region([&](RegionWriter& region) { write_names(region); });
        for (const CounterModule& module : counter_modules) {
            // Darshan's tools expect the modules in the order of their ids.
            if (module.module == Module::stdio)
                write_module(Module::lustre, lustre_version, [&](RegionWriter& to) { write_layouts(to); });
            write_module(module.module, module.version, [&](RegionWriter& to) { write_records(to, module.family); });
        }
        // Release 3.5.0's tools refuse the newer versions of DXT.
        if (trace_)
            write_module(Module::dxt_posix, 1,
                         [&](RegionWriter& to) { census_ = write_dxt(to, *trace_, IoLayer::posix, traced_ids_); });
        if (census_.mpiio_calls != 0)
            write_module(Module::dxt_mpiio, 2,
                         [&](RegionWriter& to) { write_dxt(to, *trace_, IoLayer::mpiio, traced_ids_); });
        if (has_heat())
            write_module(Module::heatmap, 1, [&](RegionWriter& to) { write_heat(to, job_.heat, elapsed_); });
        flag_partial_modules();
        out_.seekp(0);
        write_header();
        out_.seekp(0, std::ios::end);
        add_losses();
        return std::move(losses_);
    }

private:
    using Fill = std::function<void(RegionWriter&)>;

    void add_row(const FileRow& row) {
        const FileDetail detail = row.detail.unpack();
        const FileCounters& counters = detail.counters;
        if (row.nameless) {
            nameless_.insert(row.path);
            nameless_bytes_ += counters.cost(IoLayer::posix, 0).bytes;
        }
        if (leaves_out(row.path) && !row.nameless)
            system_files_.insert(row.path);
        if (leaves_out(row.path) ||
            std::none_of(counter_modules.begin(), counter_modules.end(),
                         [&](const CounterModule& module) { return has_record(row, detail, layer_of(module.family)); }))
            return;
        rows_.push_back(&row);
        const uint64_t id = add_name(row.path, detail.record_id);
        if (detail.record_id == 0)
            new_ids_.emplace(record_id(row.path), id);
        ranks_ = std::max<size_t>(ranks_, row.rank + 1);
        if (!job_.elapsed)
            elapsed_ = std::max(elapsed_, analysis::last_moment_of(counters));
    }

    uint64_t add_name(std::string_view path, uint64_t own_id) {
        const auto [known, is_new] = ids_.try_emplace(path, own_id);
        if (known->second == 0)
            known->second = id_of(stored_name(path));
        return known->second;
    }

    void add_layouts() {
        for (const auto& [path, layouts] : job_.stripes.by_path) {
            for (const analysis::Layout& layout : layouts) {
                if (leaves_out(path))
                    continue;
                if (has_darshan_record(layout))
                    layouts_.emplace_back(add_name(path, layout.record_id), &layout);
                unused_components_ += layout.components.size() - components_in_use(layout).size();
            }
        }
    }

    void write_layouts(RegionWriter& region) {
        for (const auto& [id, layout] : layouts_)
            write_layout(region, id, *layout);
    }

    void add_traced_files() {
        for (const std::string& path : trace_->files)
            traced_ids_.push_back(nameless_.contains(path) || leaves_out(path) ? 0 : add_name(path, 0));
        for (const analysis::TraceProcess& process : trace_->processes)
            ranks_ = std::max<size_t>(ranks_, process.rank + size_t{1});
    }

    [[nodiscard]] bool has_heat() const { return !job_.heat.ranks.empty() && !job_.heat_is_estimated; }

    void flag_partial_modules() {
        std::vector<std::string> names;
        for (const Module module : partial_modules(job_, trace_, written_)) {
            header_.partial |= uint64_t{1} << static_cast<size_t>(module);
            names.push_back(name_of(module));
        }
        if (!names.empty())
            losses_.push_back(fmt::format("these modules are flagged as incomplete, so Darshan's parsers need "
                                          "--show-incomplete: {}",
                                          fmt::join(names, ", ")));
    }

    void write_header() { out_.write(reinterpret_cast<const char*>(&header_), sizeof header_); }

    Extent write_region(const Fill& fill) {
        RegionWriter region(out_);
        fill(region);
        return region.finish();
    }

    void write_module(Module module, uint32_t version, const Fill& fill) {
        const auto index = static_cast<size_t>(module);
        header_.modules[index] = write_region(fill);
        header_.versions[index] = header_.modules[index].length != 0 ? version : 0;
        if (header_.modules[index].length != 0)
            written_.insert(module);
    }

    // Like Darshan, this takes the digits that the scheduler's id starts with, and without any the first process's id.
    [[nodiscard]] int64_t job_id() const {
        int64_t id = job_.processes.empty() ? 0 : job_.processes.front().pid;
        std::from_chars(job_.scheduler.id.data(), job_.scheduler.id.data() + job_.scheduler.id.size(), id);
        return id;
    }

    // A log that Darshan wrote may have been told to keep such files.
    [[nodiscard]] bool leaves_out(std::string_view path) const {
        return job_.has_chosen_level && is_left_out_by_darshan(path);
    }

    void write_job(RegionWriter& region) {
        struct stat status {};
        const int64_t owner = stat(job_.directory.c_str(), &status) == 0 ? status.st_uid : 0;
        const auto start = static_cast<uint64_t>(std::max(job_.start_realtime_ns, int64_t{0}));
        const uint64_t end = start + elapsed_;
        region.put(job_.user_id ? int64_t{*job_.user_id} : owner);
        region.put_each(std::array<uint64_t, 5>{start / ns_per_second, start % ns_per_second, end / ns_per_second,
                                                end % ns_per_second, ranks_});
        region.put(job_id());
        std::string metadata = fmt::format("lib_ver=3.5.0\nh=\nwriter=iogauge\n{}\n", escapes_line);
        if (!job_.is_timed())
            metadata += fmt::format("{}\n", untimed_line);
        if (!job_.elapsed)
            metadata += fmt::format("{}\n", unended_line);
        region.put_padded(metadata, metadata_size);

        constexpr size_t max_bytes = job_region_size - 7 * sizeof(int64_t) - metadata_size - 1;
        const std::string command = escaped(fmt::format("{}", fmt::join(job_.command, " ")));
        const std::string mounts = mount_lines(max_bytes - std::min(command.size(), max_bytes / 2));
        const std::string kept = cut_to(command, max_bytes - mounts.size());
        if (kept.size() < command.size())
            losses_.push_back(fmt::format("the command line is cut to its first {} bytes", kept.size()));
        region.put_bytes(kept + mounts + '\0');
    }

    // Lists the mounts that hold a recorded file, in at most `max_bytes`. A nested mount comes before the mounts that
    // contain it.
    std::string mount_lines(size_t max_bytes) {
        std::map<std::string_view, std::string_view> types;
        for (const FileRow* row : rows_)
            if (row->mount)
                types[job_.mounts[*row->mount].point] = job_.mounts[*row->mount].type;
        if (const recording::Mount* root = analysis::mount_by_path(job_.mounts, "/"))
            types.emplace(root->point, root->type);
        std::string lines;
        size_t dropped = 0;
        for (auto mount = types.rbegin(); mount != types.rend(); ++mount) {
            const std::string line = fmt::format("\n{}\t{}", escaped(mount->second, " "), escaped(mount->first, " "));
            if (lines.size() + line.size() <= max_bytes)
                lines += line;
            else
                ++dropped;
        }
        if (dropped != 0)
            losses_.push_back(fmt::format("{} mounts do not fit, so their files may show another's", dropped));
        // Darshan's tools show no command line if the mount table is empty, so a placeholder is written.
        return lines.empty() ? "\nUNKNOWN\t/" : lines;
    }

    void write_names(RegionWriter& region) {
        size_t changed = 0;
        for (const auto& [path, id] : ids_) {
            const std::string name = stored_name(path);
            changed += name != path;
            region.put(id);
            region.put_bytes(name + '\0');
        }
        // The heat map's name is always written, so that the name region is never empty. Readers use this region's
        // offset to find the end of the job region.
        region.put(id_of(heat_name));
        region.put_padded(std::string(heat_name), heat_name.size() + 1);
        if (changed != 0)
            losses_.push_back(fmt::format(
                "in {} file names, control characters and bytes that are not UTF-8 are written in hexadecimal",
                changed));
    }

    void write_records(RegionWriter& region, Family family) {
        for (auto first = rows_.begin(); first != rows_.end();) {
            const auto end =
                std::find_if(first, rows_.end(), [&](const FileRow* row) { return row->path != (*first)->path; });
            write_file(region, family, {first, end});
            first = end;
        }
    }

    // As in Darshan, a file that all ranks used has one record.
    void write_file(RegionWriter& region, Family family, std::span<const FileRow* const> rows) {
        const auto is_of_a_rank = [&](const FileRow* row) {
            return row->rank != several_ranks && has_record(*row, row->detail.unpack(), layer_of(family));
        };
        if (ranks_ > 1 && rows.size() >= ranks_ &&
            static_cast<size_t>(std::count_if(rows.begin(), rows.end(), is_of_a_rank)) == ranks_) {
            analysis::DetailMerger merger;
            FileRow merged;
            merged.path = rows.front()->path;
            for (const FileRow* row : rows) {
                merger.add(row->rank, row->detail.unpack());
                merged.cost += row->cost;
            }
            merged_.insert(rows.front()->path);
            return write_record(region, family, merged, merger.finish());
        }
        for (const FileRow* row : rows)
            if (const FileDetail detail = row->detail.unpack(); has_record(*row, detail, layer_of(family)))
                write_record(region, family, *row, detail);
    }

    void write_record(RegionWriter& region, Family family, const FileRow& row, FileDetail detail) {
        uint64_t& renamed_from = detail.counters.dup_map_sync_rename.renamed_from;
        if (const auto new_id = new_ids_.find(renamed_from); new_id != new_ids_.end())
            renamed_from = new_id->second;
        std::vector<uint64_t> words = words_of(family, detail);
        const std::span<const Event> counters = events_of(family);
        for (size_t index = 0; index < words.size(); ++index) {
            const Event& counter = counters[index];
            if ((!job_.is_timed() && analysis::needs_times(counter, row.rank == several_ranks)) ||
                (row.cost.maybe_io_uring && words[index] == 0 && analysis::is_hidden_by_io_uring(counter)))
                words[index] = analysis::is_real(counter) ? std::bit_cast<uint64_t>(-1.0) : ~uint64_t{0};
        }
        region.put(ids_.at(row.path));
        region.put(int64_t{row.rank});
        region.put_each(words);
    }

    void add_losses() {
        const auto lose = [&](bool applies, std::string text) {
            if (applies)
                losses_.push_back(std::move(text));
        };
        lose(!job_.elapsed, "the job's end is unknown; the log ends it with its last recorded call");
        lose(!job_.is_timed(), "calls were not timed, so the log's times are -1");
        lose(nameless_bytes_ != 0,
             fmt::format("{} bytes through pipes, sockets and the like have no POSIX record", nameless_bytes_));
        lose(!system_files_.empty(),
             fmt::format("{} files below /etc, /usr, /dev, /opt, /var and the like are left out, as by Darshan",
                         system_files_.size()));
        lose(!merged_.empty(),
             fmt::format("{} files that all ranks used have one merged record each, as in Darshan", merged_.size()));
        lose(unused_components_ != 0,
             fmt::format("{} components of Lustre layouts are not in use, and are left out as by Darshan",
                         unused_components_));
        lose(!job_.mpi.empty(), "of MPI's calls, a Darshan log holds only MPI-IO's");
        lose(!job_.regions.empty(), "a Darshan log has no place for regions");
        lose(census_.other_transfers != 0,
             fmt::format("DXT has no place for {} reads and writes of streams, pipes, sockets or unnamed files",
                         census_.other_transfers));
        lose(
            census_.other_events != 0,
            fmt::format("DXT has no place for {} events other than successful reads and writes", census_.other_events));
        lose(has_heat() && nameless_bytes_ + job_.totals.buffer[reading].bytes + job_.totals.buffer[writing].bytes != 0,
             "the POSIX heat map also holds the bytes of streams, pipes and sockets");
    }

    std::ostream& out_;
    const Job& job_;
    const analysis::Trace* trace_;
    Header header_;
    std::set<Module> written_;
    size_t ranks_ = 1;
    uint64_t elapsed_ = 0;
    std::vector<const FileRow*> rows_; // by path, then rank
    std::map<std::string_view, uint64_t> ids_;
    std::unordered_map<uint64_t, uint64_t> new_ids_;                    // Darshan's record ids by ours
    std::vector<std::pair<uint64_t, const analysis::Layout*>> layouts_; // with their record ids
    size_t unused_components_ = 0;
    std::vector<uint64_t> traced_ids_;
    std::set<std::string_view> nameless_;
    std::unordered_set<std::string_view> system_files_;
    std::unordered_set<std::string_view> merged_;
    uint64_t nameless_bytes_ = 0;
    TraceCensus census_;
    Losses losses_;
};

} // namespace
} // namespace iogauge::formats::darshan

namespace iogauge::formats {

analysis::LoadOptions for_darshan() {
    return {.per_rank = true, .details = true, .stripes = true, .heat = true, .helpers_as_rank_0 = true};
}

Losses write_darshan(std::ostream& out, const analysis::Job& job, const analysis::Trace* trace) {
    if (out.tellp() < 0)
        throw std::runtime_error("a Darshan log cannot be written to a pipe or terminal; name a file with -o");
    return darshan::LogWriter(out, job, trace).write();
}

} // namespace iogauge::formats
