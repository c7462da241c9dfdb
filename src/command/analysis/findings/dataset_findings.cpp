// The findings about HDF5 datasets and NetCDF variables. They know more than the findings about the same files'
// system calls, and so take their place.
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

// Both directions together.
struct Use {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    uint64_t file_calls = 0;
    uint64_t file_bytes = 0;

    explicit Use(const DatasetRow& row) {
        for (const DatasetTransfers& side : row.counters.transfers) {
            calls += side.calls;
            bytes += side.bytes;
            file_calls += side.file_calls;
            file_bytes += side.file_bytes;
        }
    }
};

struct Diagnosis {
    const char* kind;
    const char* title;
    double share; // of the dataset's time, which a fix would save
    std::string advice;
};

// The share of the dataset's time that is left when its bytes move at the rate of large calls on large chunks.
double share_for_bytes(const DatasetRow& row, const Use& use) {
    constexpr double time_per_byte = 1;
    constexpr double time_per_compressed_byte = 10;
    return std::min(
        ratio(scaled(use.bytes, row.is_compressed() ? time_per_compressed_byte : time_per_byte), row.time()), 1.0);
}

// How often each byte of the file was read, or 1 if that is unknown.
double passes_over(const Symptoms& symptoms, const DatasetRow& row) {
    for (const Lane& lane : symptoms.lanes)
        if (const Example file = lane.total(Pattern::rereading).costliest; file.path == row.path)
            return std::max(ratio(file.seen.bytes, file.seen.distinct_bytes), 1.0);
    return 1;
}

std::optional<Diagnosis> diagnose_chunks(const Symptoms& symptoms, const DatasetRow& row, const Use& use) {
    const uint64_t chunk = row.chunk_bytes();
    const bool is_hdf5 = row.library == DatasetLibrary::hdf5;
    // Each chunk takes one system call, and a few more find the chunks. Of a chunk that has no filter and is larger
    // than the cache, the library moves only the wanted part.
    constexpr uint64_t index_calls = 8;
    constexpr double much = 4;
    const bool counts_chunks = row.layout.filters[0] != 0 || ratio(use.file_calls, use.calls) >= much;
    const uint64_t touched = std::max(
        use.file_bytes, counts_chunks ? scaled(chunk, static_cast<double>(excess(use.file_calls, index_calls))) : 0);
    const double surplus = ratio(touched, use.bytes);
    if (surplus >= much && surplus / passes_over(symptoms, row) < much)
        return Diagnosis{
            "small_chunk_cache", "The chunk cache does not hold the chunks in use", 1 - 1 / passes_over(symptoms, row),
            fmt::format("A chunk has {}, and the cache {}. Raise the cache with {}, or move whole chunks in each call.",
                        human_bytes(chunk), human_bytes(row.layout.cache_bytes),
                        is_hdf5 ? "H5Pset_chunk_cache (`rdcc_nbytes` in h5py)"
                                : "nc_set_var_chunk_cache (`set_var_chunk_cache` in netCDF4)")};
    if (surplus >= much)
        return Diagnosis{"chunk_mismatch", "The chunks do not fit the access", 1 - 1 / surplus,
                         fmt::format("Rechunk it, so that a chunk is long in the dimensions that one call moves, and "
                                     "short in the others. {} does that to a file.",
                                     is_hdf5 ? "`h5repack -l`" : "`nccopy -c`")};
    constexpr uint64_t small_chunk = 16 << 10;
    const double saved = 1 - share_for_bytes(row, use);
    if (chunk <= small_chunk && use.bytes / use.calls / 8 >= chunk && saved >= 0.5)
        return Diagnosis{"small_chunks", "The chunks are too small", saved,
                         fmt::format("A chunk has only {}. Give it chunks of about 1 MiB.", human_bytes(chunk))};
    return std::nullopt;
}

std::optional<Diagnosis> diagnose(const Symptoms& symptoms, const DatasetRow& row) {
    const Use use(row);
    // Calls that spend their time in MPI-IO have the findings of that layer.
    if (use.calls == 0 || row.name == unnamed_dataset || row.name == other_datasets ||
        row.counters.mpi_time > row.time() / 4 || row.library == DatasetLibrary::pnetcdf || !row.knows_beneath)
        return std::nullopt;
    if (row.chunk_bytes() != 0)
        if (std::optional<Diagnosis> found = diagnose_chunks(symptoms, row, use))
            return found;
    constexpr uint64_t small_call = 16 << 10;
    constexpr uint64_t many_calls = 100;
    const double saved = 1 - share_for_bytes(row, use);
    if (use.calls >= many_calls && use.bytes / use.calls <= small_call && saved >= 0.5)
        return Diagnosis{"small_dataset_calls", "Many small calls on a dataset", saved,
                         "Move whole rows or slabs in each call, and pick or gather the single values in memory."};
    constexpr double time_per_copied_byte = 0.5;
    const double compressing = ratio(excess(row.library_time(), scaled(use.bytes, time_per_copied_byte)), row.time());
    if (row.is_compressed() && compressing >= 0.5)
        return Diagnosis{"compression", "Time in compression", compressing,
                         "Store it without compression, or with a faster filter such as lz4 or zstd. That makes the "
                         "file larger, and gains only where the storage is fast."};
    return std::nullopt;
}

// Such as "tas (chunks 1x180x360, deflate)".
std::string description_of(const DatasetRow& row) {
    const std::string filters = row.filters_text();
    return row.layout.chunk_shape[0] == 0
               ? row.name
               : fmt::format("{} (chunks {}{}{})", row.name, row.chunk_text(), filters.empty() ? "" : ", ", filters);
}

std::string evidence_of(const DatasetRow& row) {
    const auto& [reads, writes] = row.counters.transfers;
    const Use use(row);
    return fmt::format(
        "{} of {} asked for {}, and {} moved to or from the file. That took {}, of which {} passed inside {} itself.",
        transfers_text({.calls = use.calls, .reads = reads.calls}), description_of(row), human_bytes(use.bytes),
        human_bytes(use.file_bytes), human_time(row.time()), human_time(row.library_time()), name_of(row.library));
}

// The sites are sorted by time, and each stack is one.
void place(const Job& job, const DatasetRow& row, Finding& finding) {
    finding.dataset = row.name;
    const auto site = std::ranges::find_if(job.dataset_sites, [&](const CallSiteRow& it) {
        return it.path == row.path && it.activity == row.name && !it.place.file.empty();
    });
    if (site != job.dataset_sites.end())
        finding.site = site->place;
}

const ProcessRow* busiest_process(const Job& job, const DatasetRow& row) {
    const auto busiest =
        std::ranges::max_element(row.times_by_process, {}, [](const auto& entry) { return entry.second; });
    return busiest != row.times_by_process.end() && busiest->first < job.processes.size()
               ? &job.processes[busiest->first]
               : nullptr;
}

// The datasets that have one fault. A finding adds them up, and names the costliest.
struct Group {
    const DatasetRow* costliest = nullptr;
    Diagnosis diagnosis = {};
    uint64_t saving = 0;
    uint64_t system_time = 0;
    uint64_t datasets = 0;
    std::set<std::string_view> paths = {};
};

void raise(Inquiry& inquiry, const Group& group) {
    const auto is_beneath = [&](const Finding& other) {
        constexpr std::string_view kinds[] = {"small_reads", "small_writes", "random_access", "strided_access",
                                              "rereading"};
        return group.paths.contains(other.path) && std::ranges::count(kinds, other.kind) != 0 &&
               other.time <= 2 * group.saving;
    };
    std::erase_if(inquiry.findings, is_beneath);
    for (const Lane& lane : inquiry.symptoms.lanes)
        inquiry.explained.transfer_time[&lane] += group.system_time;

    const DatasetRow& row = *group.costliest;
    Finding& finding = inquiry.findings.emplace_back();
    finding.kind = group.diagnosis.kind;
    finding.title = group.diagnosis.title;
    finding.time = std::min(group.saving, inquiry.run);
    finding.claim = Finding::Claim::rough_saving;
    finding.path = row.path;
    finding.files = group.paths.size();
    finding.evidence = evidence_of(row);
    if (group.datasets > 1)
        finding.evidence += fmt::format(" The same holds for {}.", counted(group.datasets - 1, "other dataset"));
    finding.advice = group.diagnosis.advice;
    place(inquiry.job, row, finding);
    if (const ProcessRow* process = busiest_process(inquiry.job, row)) {
        finding.program = std::filesystem::path(process->program).filename();
        finding.is_of_mpi_rank = process->called_mpi;
        finding.rank = inquiry.job.processes.size() > 1 ? std::optional(process->rank) : std::nullopt;
    }
}

// These libraries set the views themselves, for each of their calls. Fewer calls therefore save the views too.
void add_views_to_calls(Inquiry& inquiry) {
    std::vector<Finding>& findings = inquiry.findings;
    const auto views = std::ranges::find(findings, std::string_view("repeated_views"), &Finding::kind);
    const auto calls = std::ranges::find(findings, std::string_view("small_collectives"), &Finding::kind);
    if (views == findings.end() || calls == findings.end() || views->path != calls->path || calls->dataset.empty())
        return;
    calls->time += views->time;
    findings.erase(views);
}

// A finding about MPI-IO calls also names the dataset that they were made for.
void name_datasets(Inquiry& inquiry) {
    const Job& job = inquiry.job;
    for (Finding& finding : inquiry.findings) {
        const auto row = std::ranges::find_if(
            job.datasets, [&](const DatasetRow& it) { return it.path == finding.path && it.name != whole_file; });
        if (row == job.datasets.end() || (finding.kind != "independent_mpiio" && finding.kind != "small_collectives"))
            continue;
        place(job, *row, finding);
        finding.evidence += fmt::format(" The costliest dataset is {}.", description_of(*row));
    }
}

} // namespace

uint64_t time_on_path(const Job& job, const CriticalPath& path, const DatasetRow& row) {
    std::map<int, uint64_t> of_ranks;
    uint64_t of_others = 0;
    for (const auto& [process, time] : row.times_by_process)
        if (process < path.shares.size())
            (job.processes[process].called_mpi ? of_ranks[job.processes[process].rank] : of_others) +=
                scaled(time, path.shares[process]);
    uint64_t most = 0;
    for (const auto& [rank, time] : of_ranks)
        most = std::max(most, time);
    return row.times_by_process.empty() ? row.time() / std::max<size_t>(job.process_count(), 1) : most + of_others;
}

void find_dataset_patterns(Inquiry& inquiry) {
    name_datasets(inquiry);
    add_views_to_calls(inquiry);
    std::map<std::string_view, Group> by_kind;
    for (const DatasetRow& row : inquiry.job.datasets) {
        const uint64_t time = time_on_path(inquiry.job, inquiry.path, row);
        std::optional<Diagnosis> diagnosis = time == 0 ? std::nullopt : diagnose(inquiry.symptoms, row);
        if (!diagnosis)
            continue;
        Group& group = by_kind[diagnosis->kind];
        group.saving += scaled(time, diagnosis->share);
        group.system_time += scaled(time, ratio(row.counters.system_time, row.time()));
        group.paths.insert(row.path);
        if (group.datasets++ == 0) {
            group.costliest = &row;
            group.diagnosis = std::move(*diagnosis);
        }
    }
    // Compression is a choice that saves space, so it must cost much.
    for (const auto& [kind, group] : by_kind)
        if ((kind == "compression" ? large_part : worth_a_change).is_met(group.saving, inquiry.run))
            raise(inquiry, group);
}

} // namespace iogauge::analysis
