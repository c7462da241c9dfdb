#include "library/runtime/operations.hpp"

#include "library/runtime/file_totals.hpp"
#include "library/runtime/history.hpp"

namespace iogauge::runtime {

Subject subject_of(Thread& thread, int fd) {
    Process& process = *thread.process;
    return subject_of(thread, file_on_device(process.tells_files_apart() ? process.open_files.named(fd) : nullptr));
}

Subject subject_if_known(Thread& thread, int fd) {
    Process& process = *thread.process;
    const Description* description = process.descriptors.find(fd);
    const bool must_ask = process.file_totals_users != 0 ||
                          (description && description->file && process.names.is_inherited(*description->file));
    return must_ask ? subject_of(thread, fd) : subject_of(thread, file_on_device(description));
}

Subject subject_at(Thread& thread, PathAt at, const Outcome& outcome) {
    if (!at.path || at.path[0] == '\0')
        return outcome.failed() ? Subject{} : subject_if_known(thread, at.directory);
    FileNames& names = thread.process->names;
    Subject subject{.totals = file_totals(thread, [&] { return names.file_at(at); })};
    File* known = outcome.error == ENOENT ? nullptr : names.known_file_at(at);
    if (known && known->name->kind != FileKind::unknown && known->name->kind != FileKind::directory) {
        subject.file = known;
        subject.device = known->name->device;
    } else if (thread.devices.is_kept()) {
        const FileOnDevice folder = names.folder_holding(at);
        subject.folder = folder.file;
        subject.device = folder.device;
    }
    return subject;
}

Subject subject_within(Thread& thread, PathAt at, const Outcome& outcome) {
    Subject subject = subject_at(thread, at, outcome);
    if (subject.folder && !outcome.failed())
        subject.device = thread.process->names.device_at(at);
    return subject;
}

bool may_read_path(const Thread& thread, const Outcome& outcome) {
    switch (outcome.error) {
    case 0:
    case EACCES:
    case EDQUOT:
    case EEXIST:
    case EISDIR:
    case ELOOP:
    case ENODATA:
    case ENOENT:
    case ENOSPC:
    case ENOTDIR:
    case ENOTEMPTY:
    case EROFS:
    case EXDEV:
        return true;
    case E2BIG:
    case EFAULT:
    case EINVAL:
    case ENAMETOOLONG:
    case ENOSYS:
        return false;
    default: // Any other error might come from a seccomp filter, so the name is read only if PAPI needs it.
        return thread.process->file_totals_users != 0;
    }
}

void count_operation(Thread& thread, IoOperation operation, const Subject& subject, const Outcome& outcome,
                     IoLayer layer) {
    Thread& charged = thread.charged_thread(subject.file);
    count(*charged.totals, operation, outcome);
    if (&charged != &thread) [[unlikely]]
        bump(charged.totals->time_inside_mpi, outcome.time.length());
    if (subject.totals) [[unlikely]]
        count(*subject.totals, operation, outcome);
    charged.devices.count(subject.device, operation, outcome.result, outcome.time);
    thread.files.count_call(subject.file ? subject.file : subject.folder, operation, outcome);
    remember(thread, operation, subject.file, outcome, layer);
}

void count_operation_time(Thread& thread, IoOperation operation, const Subject& subject, Interval time) {
    Thread& charged = thread.charged_thread(subject.file);
    bump((charged.totals->*tally_of(operation)).time, time.length());
    if (&charged != &thread)
        bump(charged.totals->time_inside_mpi, time.length());
    if (subject.totals)
        bump((subject.totals->*tally_of(operation)).time, time.length());
    charged.devices.count_time(subject.device, operation, time);
    thread.files.count_call(subject.file, operation, {.time = time}, 0);
}

void count_seek(Thread& thread, const Subject& subject, const Outcome& outcome, int64_t offset, IoLayer layer) {
    const uint64_t distance = offset < 0 ? -static_cast<uint64_t>(offset) : static_cast<uint64_t>(offset);
    count_operation(thread, IoOperation::seek, subject, outcome, layer);
    bump(thread.charged_thread(subject.file).totals->seek_distance, distance);
    if (subject.totals)
        bump(subject.totals->seek_distance, distance);
}

} // namespace iogauge::runtime
