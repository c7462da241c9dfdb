#include "command/analysis/findings/patterns.hpp"

#include "command/analysis/arithmetic.hpp"
#include "command/analysis/findings/file_transfers.hpp"
#include "command/analysis/path_kinds.hpp"

#include <bitset>

namespace iogauge::analysis {
namespace {

using recording::FileData;
using enum IoOperation;

// A file that is opened more often than this by one process is opened again and again.
constexpr uint64_t few_opens = 4;

// Each step takes the calls that it explains out of `calls_`, so that no time is claimed twice.
class Examination {
public:
    Examination(const FileData& file, const FileContext& context)
        : file_(file), context_(context), calls_(calls_on(file)),
          opens_(file.counters.open_seek_stat.opens + file.counters.stream.opens) {
        for (const Direction direction : directions)
            for (const Side& side : {posix_side(file.counters, direction), stream_side(file.counters, direction)})
                if (side.calls != 0) {
                    sides_.push_back(side);
                    add_sums(transfers_, side.seen());
                }
    }

    std::vector<Claim> run() {
        if (waits_for_others(file_.path, file_.kind))
            examine_pipe();
        else if (context_.is_beneath_mpiio || file_.counters.has_layer[IoLayer::mpiio])
            examine_with_mpiio();
        else
            examine();
        std::erase_if(claims_, [](const Claim& claim) { return claim.time + claim.load.fixed_saving == 0; });
        std::bitset<static_cast<size_t>(Pattern::all_writes) + 1> is_counted;
        for (Claim& claim : claims_) {
            // A pattern may have both the reads and the writes.
            if (const auto index = static_cast<size_t>(claim.pattern);
                claim.file.seen.calls != 0 && !is_counted[index]) {
                is_counted[index] = true;
                claim.file.seen.files = files();
            }
            claim.file.ranks = context_.ranks;
        }
        return std::move(claims_);
    }

private:
    [[nodiscard]] bool is_one_file() const { return file_.path != recording::other_files; }
    [[nodiscard]] bool is_folder() const { return file_.kind == FileKind::directory || !file_.has_layers; }
    [[nodiscard]] uint64_t files() const { return is_one_file() ? 1 : std::max<uint64_t>(opens_, 1); }
    [[nodiscard]] bool is_reopened() const { return is_one_file() && opens_ > few_opens * context_.ranks; }
    [[nodiscard]] uint64_t bytes_written() const {
        return file_.counters.transfers[writing].bytes + file_.counters.stream.transfers[writing].bytes;
    }

    // A program may also use such a file directly. That shows where its system calls took far longer than the MPI
    // calls.
    void examine_with_mpiio() {
        const MpiFileCounters& mpi = file_.counters.mpi;
        const uint64_t in_mpi = file_.counters.cost(IoLayer::mpiio, 0).time;
        const bool may_tell =
            file_.counters.has_layer[IoLayer::mpiio] &&
            mpi.transfers[reading].calls[mpiio::nonblocking] + mpi.transfers[writing].calls[mpiio::nonblocking] == 0;
        const auto is_beneath = [&](uint64_t time) { return !may_tell || time / 2 <= in_mpi; };
        std::erase_if(sides_, [&](const Side& side) { return !side.is_stream && is_beneath(side.time); });
        const bool reads_directly =
            std::ranges::any_of(sides_, [](const Side& side) { return side.direction == reading; });
        examine_mpiio(file_, context_, claims_);
        std::erase_if(claims_,
                      [&](const Claim& claim) { return reads_directly && claim.pattern == Pattern::empty_reads; });
        transfers_ = {};
        for (const Side& side : sides_)
            add_sums(transfers_, side.seen());
        if (is_beneath(sum_of(calls_, is_io).time))
            calls_ = {};
        examine();
    }

    void examine() {
        const bool is_on_storage = is_storage(file_.path, file_.kind);
        for (const Side& side : sides_)
            if (is_on_storage)
                claims_.push_back({side.direction == reading ? Pattern::all_reads : Pattern::all_writes,
                                   side.time,
                                   {},
                                   {.seen = side.seen(), .operation = operation_of(side.direction)}});
        if (is_on_storage)
            find_patterns();
        for (const Side& side : sides_)
            claims_.push_back({Pattern::plain_transfers,
                               side.time,
                               {},
                               {.seen = side.seen(), .operation = operation_of(side.direction)}});
        claims_.push_back(take(Pattern::plain_metadata, 0));
    }

    void find_patterns() {
        // A database also takes locks for each commit, but those that it need not wait for are quick.
        if (calls_[lock].time > (sum_of(calls_, is_io).time + transfers_.time) / 3)
            take_locks();
        take_blocked_calls();
        if (take_commits())
            return;
        take_locks();
        if (take_imports())
            return;
        take_failures();
        take_syncs();
        if (!take_whole_file())
            take_transfers();
        take_lookups();
    }

    void examine_pipe() {
        const OperationSums opens = calls_[open];
        if (file_.kind != FileKind::pipe || opens.calls > few_calls ||
            !is_blocked(0, opens.time / std::max<uint64_t>(opens.calls, 1)))
            return;
        Claim& claim = claims_.emplace_back(take(Pattern::blocked_calls, 1, {open}));
        claim.file.is_pipe = true;
    }

    // Takes the calls of these operations, or else all that are left. A fix would save `share` of their time.
    Claim take(Pattern pattern, double share, std::span<const IoOperation> operations = io_operations) {
        Claim claim{pattern};
        Seen& seen = claim.file.seen;
        uint64_t most = 0;
        for (const IoOperation operation : operations) {
            const OperationSums sums = std::exchange(calls_[operation], {});
            add_sums(seen, {.calls = sums.calls,
                            .opens = operation == open ? sums.calls : 0,
                            .time = sums.time,
                            .stat_time = operation == stat ? sums.time : 0});
            if (sums.time > most) {
                most = sums.time;
                claim.file.operation = operation;
            }
        }
        claim.time = seen.time;
        claim.load.fixed_saving = scaled(seen.time, share);
        return claim;
    }

    Claim take(Pattern pattern, double share, std::initializer_list<IoOperation> operations) {
        return take(pattern, share, std::span(operations.begin(), operations.size()));
    }

    // The same for all calls that are left, the transfers included.
    Claim take_everything(Pattern pattern, double share) {
        Claim claim = take(pattern, share);
        add_sums(claim.file.seen, transfers_);
        claim.time += transfers_.time;
        claim.load.fixed_saving += scaled(transfers_.time, share);
        sides_.clear();
        return claim;
    }

    // A database writes the same pages, or makes a new journal, for each commit. Committing in batches therefore saves
    // those calls too, while a log that only grows keeps its writes.
    bool take_commits() {
        const uint64_t syncs = calls_[sync].calls;
        const uint64_t extent =
            std::max(file_.counters.transfers[writing].max_byte, file_.counters.stream.transfers[writing].max_byte);
        constexpr uint64_t most_transfers_in_commit = 32;
        if (!is_one_file() || syncs < few_calls * context_.ranks || bytes_written() / syncs > large_call ||
            transfers_.calls / syncs > most_transfers_in_commit ||
            (bytes_written() / 2 <= extent && !(is_folder() && opens_ >= syncs / 4)))
            return false;
        const uint64_t sync_time = calls_[sync].time;
        Claim& claim = claims_.emplace_back(take_everything(Pattern::frequent_syncs, 1 - ratio(1, syncs)));
        claim.file.seen = {.calls = syncs, .bytes = bytes_written(), .time = sync_time};
        claim.file.operation = sync;
        claim.file.is_database = true;
        return true;
    }

    void take_locks() { claims_.push_back(take(Pattern::lock_waits, 1, {lock})); }

    void take_blocked_calls() {
        for (const IoOperation operation : io_operations) {
            const OperationSums& sums = calls_[operation];
            // A close may have to send what was written, and the removal of a large file takes its time.
            const uint64_t bytes = operation == close ? bytes_written() : 0;
            if (is_metadata(operation) && operation != unlink && operation != lock && sums.calls != 0 &&
                sums.calls <= few_calls * context_.ranks && is_blocked(bytes, sums.time / sums.calls))
                claims_.push_back(take(Pattern::blocked_calls, 1, {operation}));
        }
    }

    bool take_imports() {
        const bool is_data = transfers_.bytes / std::max<uint64_t>(transfers_.calls, 1) > large_call;
        const bool is_module = (context_.may_import && interpreter_of(file_.path)) ||
                               (context_.is_interpreter && language_of_module(file_.path));
        const bool is_output = bytes_written() != 0 && file_.path.find("/__pycache__/") == std::string_view::npos;
        if (!is_module || is_data || is_output || calls_[unlink].calls > few_calls)
            return false;
        claims_.push_back(take_everything(Pattern::imports, 1));
        return true;
    }

    void take_failures() {
        Claim claim{Pattern::failed_lookups};
        for (const IoOperation operation : {open, stat, access, opendir}) {
            const OperationSums& sums = calls_[operation];
            const OperationSums failed{sums.failures, sums.failures,
                                       scaled(sums.time, ratio(sums.failures, sums.calls))};
            add_sums(claim.file.seen,
                     {.calls = failed.calls, .opens = operation == open ? failed.calls : 0, .time = failed.time});
            take_sums(calls_[operation], failed);
        }
        claim.time = claim.file.seen.time;
        claim.file.operation = open;
        // Compilers and the C library search the system's folders, and no user can change that.
        constexpr uint64_t beyond_a_search = 1000;
        if (!is_system_file(std::string(file_.path) + '/') || claim.file.seen.calls >= beyond_a_search)
            claim.load.fixed_saving = claim.time;
        claims_.push_back(std::move(claim));
    }

    void take_syncs() {
        const OperationSums syncs = calls_[sync];
        if (syncs.calls == 0)
            return;
        Claim claim = take(Pattern::frequent_syncs, 0, {sync});
        uint64_t writes = 0;
        uint64_t write_time = 0;
        for (Side& side : sides_) {
            if (side.direction == reading)
                continue;
            // Darshan counts the time of syncs as writing.
            constexpr uint64_t writes_worth_a_sync = 100;
            const uint64_t weight = syncs.time != 0 || side.is_stream ? 0 : syncs.calls * writes_worth_a_sync;
            const uint64_t syncing = scaled(side.time, ratio(weight, weight + side.calls));
            claim.time += syncing;
            side.time = excess(side.time, syncing);
            transfers_.time = excess(transfers_.time, syncing);
            writes += side.calls;
            write_time += side.time;
        }
        claim.load = load_of(syncs.calls, bytes_written(), claim.time);
        claim.file.seen.bytes = bytes_written();
        claim.file.operation = sync;
        is_synced_ = syncs.calls >= few_calls && writes / 4 <= syncs.calls && write_time / 4 <= claim.time;
        claims_.push_back(std::move(claim));
    }

    // A small file is opened, moved in a few calls, and closed. Its calls stand or fall together.
    bool take_whole_file() {
        constexpr uint64_t largest_small_file = 4 * large_call;
        if (opens_ == 0 || is_folder() || is_synced_ || transfers_.calls / opens_ > few_calls ||
            (transfers_.bytes + file_.counters.dup_map_sync_rename.mapped_bytes) / opens_ > largest_small_file)
            return false;
        if (is_reopened())
            return take_reopened_file();
        if (is_system_file(file_.path))
            return false;
        const IoOperation operation = 2 * bytes_written() > transfers_.bytes ? write : read;
        Claim claim = take_everything(Pattern::many_small_files, 0);
        claim.load = load_of(transfers_.calls, transfers_.bytes, transfers_.time);
        claim.load.fixed_saving = excess(claim.time, transfers_.time);
        claim.file.operation = operation;
        claims_.push_back(std::move(claim));
        return true;
    }

    // If the same bytes are read each time, one fix removes both the opens and the reads. It is named after the reads
    // if those are more than a page.
    bool take_reopened_file() {
        const uint64_t distinct = distinct_bytes_read(file_, context_.ranks);
        const uint64_t bytes = file_.counters.transfers[reading].bytes + file_.counters.stream.transfers[reading].bytes;
        const bool is_reread = distinct != 0 && bytes_written() == 0 && bytes / 2 >= distinct;
        constexpr uint64_t page = 4096;
        if (is_reread && bytes / opens_ >= page) {
            Claim& claim = claims_.emplace_back(take_everything(Pattern::rereading, 1 - ratio(distinct, bytes)));
            claim.file.seen = {.calls = transfers_.calls,
                               .reads = transfers_.calls,
                               .bytes = bytes,
                               .time = transfers_.time,
                               .distinct_bytes = distinct};
            claim.file.operation = read;
            return true;
        }
        if ((bytes + bytes_written()) / opens_ >= page || opens_ < few_calls * context_.ranks)
            return false;
        // A stream that stays open also gathers its records in its buffer.
        const bool loses_transfers = is_reread || file_.counters.has_layer[IoLayer::stdio];
        Claim& claim = claims_.emplace_back(take_everything(Pattern::metadata_storm, 1));
        claim.load.fixed_saving = excess(claim.load.fixed_saving, loses_transfers ? 0 : transfers_.time);
        return true;
    }

    void take_transfers() {
        const uint64_t seek_time = sides_.empty() || is_reopened() ? 0 : take(Pattern::plain_metadata, 0, {seek}).time;
        for (const Side& side : std::exchange(sides_, {}))
            examine_transfers(
                file_, context_,
                {std::max(opens_, context_.ranks), scaled(seek_time, ratio(side.calls, transfers_.calls)), is_synced_},
                side, claims_);
    }

    void take_lookups() {
        const auto is_repeated = [&](IoOperation operation) {
            return calls_[operation].calls >= few_calls * context_.ranks;
        };
        const bool is_system = is_system_file(std::string(file_.path) + (is_folder() ? "/" : ""));
        const bool is_used = !is_folder() && (opens_ != 0 || transfers_.calls != 0);
        if (calls_[unlink].calls > (is_folder() ? 0 : opens_) || (calls_[unlink].calls != 0 && !is_reopened()))
            claims_.push_back(is_used ? take(Pattern::slow_removal, 1, {unlink}) : take(Pattern::slow_removal, 1));
        if (is_folder() && is_repeated(stat) && !is_repeated(opendir) && !is_repeated(open))
            claims_.push_back(take(Pattern::repeated_folder_stats, 1));
        const auto lookups = {open, opendir, stat, access, readlink, statfs, mkdir, rename, link, setattr, truncate};
        if (is_one_file() && std::ranges::any_of(lookups, is_repeated))
            claims_.push_back(take(Pattern::metadata_storm, 1));
        else if (!is_used && !is_system)
            claims_.push_back(take(Pattern::tree_walk, 1));
    }

    const FileData& file_;
    const FileContext& context_;
    Operations calls_;        // all but the successful transfers
    std::vector<Side> sides_; // the transfers that no claim has yet
    Seen transfers_;
    uint64_t opens_;
    bool is_synced_ = false;
    std::vector<Claim> claims_;
};

} // namespace

Operations calls_on(const FileData& file) {
    Operations calls;
    for (const auto& [operation, sums] : file.calls)
        if (is_io(operation))
            add_sums(calls[operation], sums);
    if (!file.calls.empty())
        return calls;
    const OpenSeekStat& posix = file.counters.open_seek_stat;
    const StreamCounters& stream = file.counters.stream;
    const DupMapSyncRename& rare = file.counters.dup_map_sync_rename;
    const uint64_t opens = posix.opens + stream.opens;
    const uint64_t seeks = posix.seeks + stream.seeks;
    // The time of the closes stays with the opens.
    constexpr uint64_t seeks_worth_a_lookup = 10;
    const double time_per_lookup = ratio(seeks_worth_a_lookup * (posix.meta_time + stream.meta_time),
                                         seeks_worth_a_lookup * (opens + posix.stats) + seeks);
    calls[open] = {opens, 0, scaled(opens, time_per_lookup)};
    calls[stat] = {posix.stats, 0, scaled(posix.stats, time_per_lookup)};
    calls[seek] = {seeks, 0, excess(posix.meta_time + stream.meta_time, calls[open].time + calls[stat].time)};
    calls[sync] = {rare.fsyncs + rare.fdsyncs, 0, rare.sync_time};
    return calls;
}

std::vector<Claim> patterns_in(const FileData& file, const FileContext& context) {
    return Examination(file, context).run();
}

} // namespace iogauge::analysis
