#include "library/runtime/metadata.hpp"

#include "core/model/file_counters.hpp"
#include "library/runtime/file_owner.hpp"
#include "library/runtime/file_totals.hpp"
#include "library/runtime/history.hpp"

#include <sys/sysmacros.h>
#include <sys/wait.h>

namespace iogauge::runtime {
namespace {

void count_as_opening(OpenSeekStat* counters, const Outcome& outcome) {
    if (!counters)
        return;
    bump(counters->meta_time, outcome.time.length());
    extend(counters->opening, outcome.time);
}

// `device` is given for a regular file, the only kind whose stats are counted by name.
void count_stat(Thread& thread, const Outcome& outcome, PathAt at, std::optional<uint64_t> device) {
    count_call(thread, path_totals(thread, at, outcome), &Totals::stats, outcome);
    Process& process = *thread.process;
    File* file = nullptr;
    if (device)
        file = at.path && at.path[0] != '\0' ? process.names.file_at(at) : process.open_files.file_of(at.directory);
    remember(thread, IoOperation::stat, file, outcome);
    if (OpenSeekStat* counters = thread.files.open_seek_stat(file)) {
        process.open_files.note_regular_file(*file, *device);
        bump(counters->stats);
        bump(counters->meta_time, outcome.time.length());
    }
}

} // namespace

void record_open(Thread& thread, const Outcome& outcome, PathAt at, int flags, unsigned mode) {
    const Description* description =
        outcome.failed() ? nullptr
                         : thread.process->open_files.note_opened(static_cast<int>(outcome.result), at, flags);
    File* file = description ? description->file : nullptr;
    if (file)
        note_opener(thread, *file);
    Totals* of_file = file ? file_totals(thread, [&] { return file; }) : path_totals(thread, at, outcome);
    count_call(thread, of_file, &Totals::opens, outcome);
    remember(thread, IoOperation::open, file, outcome);
    OpenSeekStat* counters = thread.files.open_seek_stat_at_boundary(file);
    if (!counters)
        return;
    bump(counters->opens);
    count_as_opening(counters, outcome);
    if (mode != 0 && ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE))
        counters->mode = mode;
}

void record_close(Thread& thread, const Outcome& outcome, File* file) {
    count_call(thread, file_totals(thread, [&] { return file; }), &Totals::closes, outcome);
    remember(thread, IoOperation::close, file, outcome);
    if (OpenSeekStat* counters = thread.files.open_seek_stat_at_boundary(file)) {
        bump(counters->meta_time, outcome.time.length());
        extend(counters->closing, outcome.time);
    }
}

void record_close_range(Thread& thread, const Outcome& outcome, unsigned first, unsigned last, unsigned flags) {
    constexpr unsigned only_at_exec = 4; // CLOSE_RANGE_CLOEXEC, which older headers lack
    record_other(thread, outcome);
    if (!outcome.failed() && (flags & only_at_exec) == 0)
        bump(thread.totals->closed_in_ranges, thread.process->descriptors.forget_range(first, last));
}

void record_dup(Thread& thread, const Outcome& outcome, int old_fd) {
    record_other(thread, outcome);
    if (outcome.failed())
        return;
    Process& process = *thread.process;
    const auto new_fd = static_cast<int>(outcome.result);
    Description* description = process.open_files.named(old_fd);
    if (!description) {
        process.descriptors.forget(new_fd);
        return;
    }
    process.descriptors.attach(new_fd, description);
    if (DupMapSyncRename* counters = thread.files.dup_map_sync_rename(description->file)) {
        bump(counters->dups);
        count_as_opening(thread.files.open_seek_stat(description->file), outcome);
    }
}

void record_fcntl(Thread& thread, const Outcome& outcome, int fd, int command, uintptr_t argument) {
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) {
        record_dup(thread, outcome, fd);
        return;
    }
    record_other(thread, outcome);
    if (command == F_SETFL && !outcome.failed())
        if (Description* description = thread.process->descriptors.find(fd))
            description->appends = (argument & O_APPEND) != 0;
}

void record_fileno(Thread& thread, const Outcome& outcome) {
    File* file = outcome.failed() ? nullptr : thread.process->open_files.file_of(static_cast<int>(outcome.result));
    if (DupMapSyncRename* counters = thread.files.dup_map_sync_rename(file)) {
        bump(counters->filenos);
        count_as_opening(thread.files.open_seek_stat(file), outcome);
    }
}

void record_new_descriptor(Thread& thread, const Outcome& outcome) {
    if (!outcome.failed())
        thread.process->descriptors.forget(static_cast<int>(outcome.result));
}

void record_new_pair(Thread& thread, const Outcome& outcome, const int* pair) {
    if (outcome.failed() || !pair)
        return;
    thread.process->descriptors.forget(pair[0]);
    thread.process->descriptors.forget(pair[1]);
}

void record_seek(Thread& thread, const Outcome& outcome, int fd, int64_t offset) {
    count_seek(thread, fd, outcome, offset);
    Process& process = *thread.process;
    Description* description =
        outcome.failed() || !process.tells_files_apart() ? nullptr : process.open_files.named(fd);
    remember(thread, IoOperation::seek, description ? description->file : nullptr, outcome);
    if (!description)
        return;
    description->move_to(outcome.result);
    if (OpenSeekStat* counters = thread.files.open_seek_stat(description->file)) {
        bump(counters->seeks);
        bump(counters->meta_time, outcome.time.length());
    }
}

void record_stat(Thread& thread, const Outcome& outcome, PathAt at, const struct stat* status) {
    const bool is_regular = !outcome.failed() && status && S_ISREG(status->st_mode);
    if (is_regular && (!at.path || at.path[0] == '\0'))
        thread.process->open_files.note_status(at.directory, *status);
    count_stat(thread, outcome, at, is_regular ? std::optional(status->st_dev) : std::nullopt);
}

void record_statx(Thread& thread, const Outcome& outcome, PathAt at, const struct statx* status) {
    const bool is_regular = !outcome.failed() && status && S_ISREG(status->stx_mode);
    count_stat(thread, outcome, at,
               is_regular ? std::optional(makedev(status->stx_dev_major, status->stx_dev_minor)) : std::nullopt);
}

void record_sync(Thread& thread, const Outcome& outcome, int fd, Sync kind) {
    if (Totals* of_file = outcome.failed() ? descriptor_totals(thread, fd) : nullptr)
        count(of_file->syncs, outcome);
    record_sync_of(thread, outcome, outcome.failed() ? nullptr : thread.process->open_files.file_of(fd), kind);
}

void record_sync_of(Thread& thread, const Outcome& outcome, File* file, Sync kind) {
    count_call(thread, file_totals(thread, [&] { return file; }), &Totals::syncs, outcome);
    remember(thread, IoOperation::sync, file, outcome);
    if (DupMapSyncRename* counters =
            outcome.failed() || kind == Sync::other ? nullptr : thread.files.dup_map_sync_rename(file)) {
        bump(kind == Sync::fsync ? counters->fsyncs : counters->fdsyncs);
        bump(counters->sync_time, outcome.time.length());
    }
}

void record_rename(Thread& thread, const Outcome& outcome, PathAt from, PathAt to) {
    record_other(thread, outcome);
    if (outcome.failed() || !from.path || !to.path)
        return;
    Process& process = *thread.process;
    if (File* source = process.names.known_file_at(from); source && source->has_descriptor_calls) {
        if (DupMapSyncRename* counters = thread.files.dup_map_sync_rename(source))
            bump(counters->rename_sources);
        if (OpenSeekStat* counters = thread.files.open_seek_stat(source))
            bump(counters->meta_time, outcome.time.length());
        File* target = process.names.file_at(to);
        if (DupMapSyncRename* counters = thread.files.dup_map_sync_rename(target)) {
            *target->name = *source->name;
            bump(counters->rename_targets);
            if (counters->renamed_from == 0)
                counters->renamed_from = record_id(source->path());
        }
        if (source->name->kind == FileKind::regular)
            return;
    }
    process.names.invalidate_working_directory(); // it may have been the one that moved
}

void record_resize(Thread& thread, const Outcome& outcome) {
    record_other(thread, outcome);
    thread.process->open_files.invalidate_sizes();
}

void record_chdir(Thread& thread, const Outcome& outcome) {
    record_other(thread, outcome);
    thread.process->names.invalidate_working_directory();
}

void record_other(Thread& thread, const Outcome& outcome) {
    count(thread.totals->other_metadata, outcome);
    remember(thread, IoOperation::other, nullptr, outcome);
}

void record_wait(Thread& thread, const Outcome& outcome) {
    count(thread.totals->waits, outcome);
    remember(thread, IoOperation::wait, nullptr, outcome);
}

void record_mmap(Thread& thread, const Outcome& outcome, int fd, uint64_t size) {
    if (outcome.failed())
        return;
    bump(thread.totals->mapped_bytes, size);
    if (DupMapSyncRename* counters = thread.files.dup_map_sync_rename(thread.process->open_files.file_of(fd))) {
        bump(counters->mmaps);
        bump(counters->mapped_bytes, size);
    }
}

void record_io_uring(Thread& thread, const Outcome& outcome) {
    if (!outcome.failed())
        thread.process->store.note(recording::used_io_uring);
}

} // namespace iogauge::runtime
