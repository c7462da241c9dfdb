#include "library/intercept/stdio.hpp"

#include "library/runtime/file_owner.hpp"
#include "library/runtime/mappings.hpp"
#include "library/runtime/metadata.hpp"
#include "library/runtime/operations.hpp"

namespace iogauge::intercept {
namespace {

StreamCounters* counters_of(Thread& thread, const FILE* file) {
    return thread.files.stream(thread.process->open_files.file_of(file->_fileno));
}

bool appends(const FILE* file) {
    return (file->_flags & runtime::stream_appends) != 0;
}

void count_opening(StreamCounters& counters, uint64_t& opens, const Outcome& outcome) {
    bump(opens);
    bump(counters.meta_time, outcome.time.length());
    extend(counters.opening, outcome.time);
}

} // namespace

void record_flush(Thread& thread, FILE* file, bool failed) {
    if (StreamCounters* counters = failed ? nullptr : counters_of(thread, file))
        bump(counters->flushes);
}

void record_stream_seek(Thread& thread, FILE* file, bool failed, int64_t offset) {
    // The seek hook adds the time, if the kernel was asked.
    const Outcome outcome{.result = failed ? -1 : 0, .error = failed ? errno : 0, .time = {}};
    runtime::count_seek(thread, runtime::subject_of(thread, file->_fileno), outcome, offset, IoLayer::stdio);
    if (StreamCounters* counters = failed ? nullptr : counters_of(thread, file))
        bump(counters->seeks);
}

void record_stream_open(Thread& thread, const Outcome& outcome, const char* path) {
    if (outcome.failed()) {
        const runtime::PathAt at{.path = runtime::may_read_path(thread, outcome) ? path : nullptr};
        return count_operation(thread, IoOperation::open, subject_at(thread, at, outcome), outcome, IoLayer::stdio);
    }
    auto* file = reinterpret_cast<FILE*>(outcome.result);
    runtime::Description* description =
        thread.process->open_files.note_opened(file->_fileno, {.path = path}, appends(file) ? O_APPEND : O_TRUNC);
    if (description && description->file)
        runtime::note_opener(thread, *description->file);
    runtime::stream_opened(thread, file);
    count_operation(thread, IoOperation::open, subject_of(thread, file_on_device(description)), outcome,
                    IoLayer::stdio);
    if (!description)
        return;
    constexpr int reads_by_mapping = 1; // mode "rm", in FILE::_flags2
    if (struct stat status{};
        (file->_flags2 & reads_by_mapping) != 0 && thread.process->inspector().status(file->_fileno, status)) {
        runtime::count_mapped_bytes(thread, file->_fileno, status.st_size);
        thread.process->store.note(recording::mappings_unexamined);
    }
    if (appends(file)) // libc has moved to the end
        description->epoch = 0;
    if (StreamCounters* counters = thread.files.stream(description->file))
        count_opening(*counters, counters->opens, outcome);
}

void record_fdopen(Thread& thread, const Outcome& outcome) {
    if (outcome.failed())
        return;
    auto* file = reinterpret_cast<FILE*>(outcome.result);
    runtime::stream_opened(thread, file);
    if (runtime::Description* description = thread.process->descriptors.find(file->_fileno);
        description && appends(file))
        description->appends = true;
    if (StreamCounters* counters = counters_of(thread, file))
        count_opening(*counters, counters->fdopens, outcome);
}

StreamClosing::StreamClosing(Thread& thread, FILE* file)
    : thread_(thread), fd_(runtime::descriptor_of(file)), stream_(runtime::stream_of(thread, file)) {
    runtime::DescriptorTable& descriptors = thread.process->descriptors;
    if (stream_) {
        runtime::stream_closing(thread, *stream_);
        stream_uses_ = stream_->uses;
        closed_ = file;
        // A standard stream that was never used gets no record for being closed.
        if (thread.process->tells_files_apart() &&
            (descriptors.find(fd_) || file->_IO_write_ptr > file->_IO_write_base))
            file_ = file_on_device(thread.process->open_files.named(fd_));
        descriptor_changes_ = descriptors.entry(fd_)->changes;
    }
    write_time_ = thread.totals->buffer[writing].time;
    start_ = start_clock();
}

Outcome StreamClosing::finish(int64_t result) {
    Outcome outcome = outcome_since(start_, result);
    const Ticks flush_time = thread_.totals->buffer[writing].time - write_time_;
    outcome.time.start += std::min(flush_time, outcome.time.length());

    // The close hook has usually released the stream and descriptor already, and another thread may have reused them
    // since.
    runtime::DescriptorTable& descriptors = thread_.process->descriptors;
    if (stream_ && load(stream_->closing) && load(stream_->uses) == stream_uses_ &&
        replace_if(stream_->file, closed_, nullptr)) {
        if (descriptors.entry(fd_)->changes == descriptor_changes_)
            descriptors.forget(fd_);
    }
    return outcome;
}

void StreamClosing::record_close(const Outcome& outcome) {
    count_operation(thread_, IoOperation::close, subject_of(thread_, file_), outcome, IoLayer::stdio);
    if (StreamCounters* counters = thread_.files.stream(file_.file)) {
        bump(counters->meta_time, outcome.time.length());
        extend(counters->closing, outcome.time);
    }
}

} // namespace iogauge::intercept
