#include "library/runtime/metadata.hpp"

#include "core/model/file_counters.hpp"
#include "core/recording/mounts.hpp"
#include "library/runtime/file_owner.hpp"
#include "library/runtime/operations.hpp"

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

// `kind` is unknown if the call failed.
Subject subject_of_stat(Thread& thread, const Outcome& outcome, PathAt at, FileKind kind, uint64_t device) {
    Process& process = *thread.process;
    const bool has_name = at.path && at.path[0] != '\0';
    Subject subject;
    if (kind == FileKind::regular) {
        subject = has_name ? subject_of(thread, {process.names.file_at(at)}) : subject_of(thread, at.directory);
    } else if (kind == FileKind::directory && has_name && thread.devices.is_kept()) {
        subject = subject_of(thread, {process.names.file_at(at, NameUse::folder)});
        if ((subject.folder = std::exchange(subject.file, nullptr)))
            process.open_files.note_folder(*subject.folder, device);
    } else if (subject = subject_at(thread, at, outcome); has_name || subject.file || outcome.failed()) {
        return subject;
    }
    subject.device = device_key(kind, recording::short_device(device));
    return subject;
}

// The POSIX layer counts only the stats of regular files, as Darshan does.
void count_stat(Thread& thread, const Outcome& outcome, PathAt at, FileKind kind, uint64_t device) {
    const Subject subject = subject_of_stat(thread, outcome, at, kind, device);
    count_operation(thread, IoOperation::stat, subject, outcome);
    if (OpenSeekStat* counters = thread.files.open_seek_stat(kind == FileKind::regular ? subject.file : nullptr)) {
        thread.process->open_files.note_regular_file(*subject.file, device);
        bump(counters->stats);
        bump(counters->meta_time, outcome.time.length());
    }
}

// Another process may have written the file, so both names are stored whether or not this one has used them.
void store_rename(FileNames& names, PathAt from, PathAt to, unsigned flags) {
    constexpr unsigned exchanges = 2; // RENAME_EXCHANGE, which older headers lack
    const File* source = names.file_at(from);
    const File* target = names.file_at(to);
    if (!source || !target || source->is_stand_in || target->is_stand_in)
        return;
    const Ticks moment = now();
    names.store_rename(*source, *target, moment);
    if ((flags & exchanges) != 0)
        names.store_rename(*target, *source, moment);
}

bool is_lock_command(int command) {
    return command == F_GETLK || command == F_SETLK || command == F_SETLKW || command == F_OFD_GETLK ||
           command == F_OFD_SETLK || command == F_OFD_SETLKW;
}

} // namespace

void record_open(Thread& thread, const Outcome& outcome, PathAt at, int flags, unsigned mode) {
    if (outcome.failed())
        return count_operation(thread, IoOperation::open, subject_at(thread, at, outcome), outcome);
    const Description* description =
        thread.process->open_files.note_opened(static_cast<int>(outcome.result), at, flags);
    record_open_of(thread, outcome, file_on_device(description), flags, mode);
}

void record_open_of(Thread& thread, const Outcome& outcome, FileOnDevice place, int flags, unsigned mode) {
    File* file = place.file;
    if (file)
        note_opener(thread, *file);
    count_operation(thread, IoOperation::open, subject_of(thread, place), outcome);
    OpenSeekStat* counters = thread.files.open_seek_stat_at_boundary(file);
    if (!counters)
        return;
    bump(counters->opens);
    count_as_opening(counters, outcome);
    if (mode != 0 && ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE))
        counters->mode = mode;
    if (DupMapSyncRename* rare = (flags & O_DSYNC) != 0 ? thread.files.dup_map_sync_rename(file) : nullptr)
        bump(rare->synchronous_opens);
}

void record_close(Thread& thread, const Outcome& outcome, FileOnDevice file) {
    count_operation(thread, IoOperation::close, subject_of(thread, file), outcome);
    if (OpenSeekStat* counters = thread.files.open_seek_stat_at_boundary(file.file)) {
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
    if (outcome.failed())
        return record_other_on(thread, outcome, old_fd);
    Process& process = *thread.process;
    const auto new_fd = static_cast<int>(outcome.result);
    Description* description = process.open_files.named(old_fd);
    // If the call closed a file to take its number, then that close is what took the time.
    const Description* replaced = process.descriptors.find(new_fd);
    if (replaced && replaced->was_opened && replaced->file && replaced->file->name->kind == FileKind::regular)
        count_operation(thread, IoOperation::other, subject_of(thread, file_on_device(replaced)), outcome);
    else
        record_other_on(thread, outcome, old_fd);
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
    if (is_lock_command(command))
        return record_lock(thread, outcome, fd);
    record_other_on(thread, outcome, fd);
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
    Process& process = *thread.process;
    Description* description =
        outcome.failed() || !process.tells_files_apart() ? nullptr : process.open_files.named(fd);
    count_seek(thread, description ? subject_of(thread, file_on_device(description)) : subject_if_known(thread, fd),
               outcome, offset, IoLayer::posix);
    if (!description)
        return;
    description->move_to(outcome.result);
    if (OpenSeekStat* counters = thread.files.open_seek_stat(description->file)) {
        bump(counters->seeks);
        bump(counters->meta_time, outcome.time.length());
    }
}

void record_stat(Thread& thread, const Outcome& outcome, PathAt at, const struct stat* status) {
    if (outcome.failed() || !status)
        return count_stat(thread, outcome, may_read_path(thread, outcome) ? at : PathAt{}, FileKind::unknown, 0);
    if (S_ISREG(status->st_mode) && (!at.path || at.path[0] == '\0'))
        thread.process->open_files.note_status(at.directory, *status);
    count_stat(thread, outcome, at, kind_of(status->st_mode), status->st_dev);
}

void record_statx(Thread& thread, const Outcome& outcome, PathAt at, const struct statx* status) {
    if (outcome.failed() || !status)
        return count_stat(thread, outcome, at, FileKind::unknown, 0);
    count_stat(thread, outcome, at, kind_of(status->stx_mode), makedev(status->stx_dev_major, status->stx_dev_minor));
}

void record_sync(Thread& thread, const Outcome& outcome, int fd, Sync kind) {
    const Subject subject = subject_of(thread, fd);
    record_sync_of(thread, outcome, {subject.file, subject.device}, kind);
}

void record_sync_of(Thread& thread, const Outcome& outcome, FileOnDevice file, Sync kind) {
    count_operation(thread, IoOperation::sync, subject_of(thread, file), outcome);
    if (DupMapSyncRename* counters =
            outcome.failed() || kind == Sync::other ? nullptr : thread.files.dup_map_sync_rename(file.file)) {
        bump(kind == Sync::fsync ? counters->fsyncs : counters->fdsyncs);
        bump(counters->sync_time, outcome.time.length());
    }
}

void record_rename(Thread& thread, const Outcome& outcome, PathAt from, PathAt to, unsigned flags) {
    count_operation(thread, IoOperation::rename, subject_at(thread, from, outcome), outcome);
    if (outcome.failed() || !from.path || !to.path)
        return;
    if (thread.devices.is_kept())
        store_rename(thread.process->names, from, to, flags);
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

void record_resize(Thread& thread, const Outcome& outcome, int fd) {
    count_operation(thread, IoOperation::truncate, subject_of(thread, fd), outcome);
    thread.process->open_files.invalidate_sizes();
}

void record_resize_at(Thread& thread, const Outcome& outcome, PathAt at) {
    count_operation(thread, IoOperation::truncate, subject_at(thread, at, outcome), outcome);
    thread.process->open_files.invalidate_sizes();
}

void record_lock(Thread& thread, const Outcome& outcome, int fd) {
    count_operation(thread, IoOperation::lock, subject_of(thread, fd), outcome);
}

void record_opendir(Thread& thread, const Outcome& outcome, const char* path) {
    const auto fd = static_cast<int>(outcome.result);
    Subject subject;
    if (!outcome.failed())
        subject =
            subject_of(thread, file_on_device(thread.process->open_files.note_opened(fd, {.path = path}, O_DIRECTORY)));
    else if (may_read_path(thread, outcome))
        subject = subject_at(thread, {.path = path}, outcome);
    count_operation(thread, IoOperation::opendir, subject, outcome);
}

void record_readdir(Thread& thread, const Outcome& outcome, int fd) {
    // Most such calls never reach the kernel, so a descriptor that is known is not verified.
    const Subject known = subject_if_known(thread, fd);
    count_operation(thread, IoOperation::readdir, known.file ? known : subject_of(thread, fd), outcome);
}

void record_chdir(Thread& thread, const Outcome& outcome) {
    record_other(thread, outcome);
    thread.process->names.invalidate_working_directory();
}

void record_other(Thread& thread, const Outcome& outcome) {
    count_operation(thread, IoOperation::other, {}, outcome);
}

void record_other_on(Thread& thread, const Outcome& outcome, int fd) {
    count_operation(thread, IoOperation::other, subject_if_known(thread, fd), outcome);
}

void record_wait(Thread& thread, const Outcome& outcome) {
    count_operation(thread, IoOperation::wait, {}, outcome);
}

} // namespace iogauge::runtime
