#include "library/control/selection.hpp"

#include "core/base/text.hpp"
#include "core/recording/walk.hpp"
#include "library/control/watched_faults.hpp"

namespace iogauge::control {

using recording::Kind;
using recording::Record;

namespace {

const recording::ThreadRecord* as_program_thread(const Record& record) {
    const bool is_one = record.tag.kind() == Kind::thread &&
                        record.tag.subject == static_cast<uint32_t>(recording::Role::program) &&
                        record.tag.payload_size() >= sizeof(recording::ThreadRecord);
    return is_one ? reinterpret_cast<const recording::ThreadRecord*>(record.payload) : nullptr;
}

} // namespace

uint32_t slot_of_thread(recording::Store& store, int tid, const recording::ThreadRecord** record) {
    uint32_t slot = 0;
    uint64_t offset = sizeof(recording::Header);
    walk(store, offset, [&](const Record& found) {
        if (const auto* thread = as_program_thread(found); thread && thread->tid == tid) {
            slot = found.tag.thread;
            *record = thread;
        }
        return slot == 0;
    });
    return slot;
}

void Selection::bind(recording::Store& store, uint32_t thread, uint64_t own_parts) {
    own_parts_ = own_parts;
    store_ = &store;
    thread_ = thread;
    scanned_ = sizeof(recording::Header);
    only_totals_ = nullptr;
    out_of_memory_ = false;
    totals_.clear();
    parts_.clear();
    file_totals_.clear();
    mpi_calls_.clear();
    mpi_processes_.clear();
    mpi_bytes_lost_ = false;
    lost_ = 0;
    wanted_threads_.clear();
    names_.clear();
    if (thread != all_threads && (needs_ & (needs_files | needs_mpi | needs_rings)) == 0) {
        walk(store, scanned_, [&](const Record& record) { return take(record) && totals_.size() == 0; });
        only_totals_ = totals_.size() == 1 ? totals_[0] : nullptr;
    }
}

bool Selection::take_part(const Record& record) {
    const recording::Tag tag = record.tag;
    const bool is_totals = tag.kind() == Kind::file_totals;
    // A thread has POSIX and stdio parts of its own. It shares the others with the earlier threads of its slot.
    const bool is_of_earlier_thread =
        scanned_ < own_parts_ && (is_totals || recording::describe_part(tag.kind()).layer < IoLayer::mpiio);
    if (is_of_earlier_thread || !is_wanted(tag.thread) || tag.subject >= names_.size())
        return true;
    // The name is matched only now: it may have been half written when its own record was passed.
    Record name_record = names_[tag.subject];
    if (name_record.tag.kind() == Kind::object) {
        const std::string_view dataset = text_of(name_record.characters(sizeof(recording::ObjectRecord)));
        if (dataset_glob_[0] != '\0' && !path_matches(dataset_glob_, dataset))
            return true;
        if (const uint32_t file = name_record.as<recording::ObjectRecord>().file; file < names_.size())
            name_record = names_[file];
    }
    if (name_record.tag.payload_size() <= sizeof(recording::NameRecord))
        return true;
    const auto* name = reinterpret_cast<const recording::NameRecord*>(name_record.payload);
    const std::string_view path = text_of(name_record.characters(sizeof *name));
    if (glob_[0] != '\0' && !path_matches(glob_, recording::is_stand_in(path) ? recording::other_files : path))
        return true;
    return (is_totals ? file_totals_ : parts_).push_back({record, name});
}

bool Selection::take(const Record& record) {
    const recording::Tag tag = record.tag;
    if (const auto* thread = as_program_thread(record); thread && (thread_ == all_threads || thread_ == tag.thread)) {
        if (!wanted_threads_.grow_to(tag.thread + 1) || !totals_.push_back(&thread->totals))
            return false;
        wanted_threads_[tag.thread] = true;
    } else if ((needs_ & needs_files) != 0 && (tag.kind() == Kind::name || tag.kind() == Kind::object)) {
        if (!names_.grow_to(tag.subject + 1))
            return false;
        names_[tag.subject] = record;
    } else if ((needs_ & needs_files) != 0 &&
               (recording::is_file_part(tag.kind()) || tag.kind() == Kind::file_totals)) {
        return take_part(record);
    } else if ((needs_ & needs_mpi) != 0 && tag.kind() == Kind::mpi_calls && is_wanted(tag.thread)) {
        return mpi_calls_.push_back(record);
    } else if ((needs_ & needs_mpi) != 0 && tag.kind() == Kind::mpi_process) {
        return mpi_processes_.push_back(record);
    }
    return true;
}

TopFour Selection::rank(ValueTable table) {
    values_.clear();
    for (const Part& part : parts_.items())
        if (recording::describe_part(part.record.tag.kind()).table == table &&
            !is_nameless(part.name->kind, part.name->path()))
            for (const ValueCount& entry : part.record.values())
                out_of_memory_ |= entry.key != 0 && !values_.push_back(entry);
    return top_four(values_.items().first(combine_values(values_.items())));
}

void Selection::merge_files() {
    counters_ = {};
    counters_.stream_offsets_unknown = (store_->header().notes & recording::stdio_unhooked) != 0;
    for (const Part& part : parts_.items()) {
        if (part.record.tag.kind() != Kind::stream && is_nameless(part.name->kind, part.name->path()))
            continue;
        recording::merge_part(counters_, part.record);
        if (part.name->file_alignment != 0)
            counters_.file_alignment = std::max<int64_t>(counters_.file_alignment, part.name->file_alignment);
    }
    if ((needs_ & needs_rankings) != 0)
        for (const ValueTable table : value_tables)
            rankings_.commonest[table] = rank(table);
}

// The layers give the transfers that succeeded, and the files' own totals give all the rest.
void Selection::merge_matching_totals() {
    const auto is_named = [](const Part& part) { return !is_nameless(part.name->kind, part.name->path()); };
    FileCounters counters;
    for (const Part& part : parts_.items())
        if (is_named(part))
            recording::merge_part(counters, part.record);
    matching_totals_ = {};
    matching_totals_.mapped_bytes = counters.dup_map_sync_rename.mapped_bytes;
    for (const Direction direction : directions) {
        const Transfers& direct = counters.transfers[direction];
        const StreamTransfers& stream = counters.stream.transfers[direction];
        matching_totals_.direct[direction] = {.calls = direct.calls(), .bytes = direct.bytes, .time = direct.time};
        matching_totals_.stream[direction] = {.calls = stream.calls, .bytes = stream.bytes};
        matching_totals_.buffer[direction].time = stream.time;
    }
    for (const Part& part : file_totals_.items())
        if (is_named(part))
            merge(matching_totals_, part.record.as<Totals>());
}

void Selection::scan_and_merge() {
    out_of_memory_ = !walk(*store_, scanned_, [&](const Record& record) { return take(record); });
    if ((needs_ & needs_files) != 0)
        merge_files();
    if (limits_totals_)
        merge_matching_totals();
    for (const Record& process : mpi_processes_.items())
        mpi_bytes_lost_ |= (process.as<MpiProcess>().flags & (MpiProcess::no_back_end | MpiProcess::bytes_lost)) != 0;
    const uint64_t notes = load(store_->header().notes);
    if ((notes & recording::detail_lost) != 0)
        lost_ = needs_files | needs_mpi;
    else if ((notes & recording::file_limit_reached) != 0 && glob_[0] != '\0')
        lost_ = needs_files;
    datasets_unseen_ = (notes & recording::datasets_unseen) != 0;
    if ((notes & recording::stdio_unhooked) != 0)
        lost_ |= needs_stdio_hooks;
    if ((notes & recording::io_uring_unseen) != 0)
        lost_ |= needs_rings;
    if ((notes & recording::mappings_unexamined) != 0)
        lost_ |= needs_mappings;
    if ((needs_ & needs_faults) == 0)
        return;
    if (const auto faults = watched_faults(glob_))
        merge(counters_.mappings, *faults);
    else
        lost_ |= needs_faults;
}

uint64_t Selection::value(const Event& event) const {
    if (event.family != Family::mpi) {
        // A variance has no such formula, and is 0 within one process.
        const auto formula = event.formula().of_files;
        return formula ? formula(counters_, rankings_) : 0;
    }
    uint64_t sum = 0;
    for (const Record& record : mpi_calls_.items())
        sum += event.mpi.of(record.tag.subject, record.as<MpiCalls>());
    return sum;
}

} // namespace iogauge::control
