#include "command/views/gaps.hpp"

namespace iogauge::report {
namespace {

using analysis::Fate;
using analysis::Job;

bool has_fate(const Job& job, Fate fate) {
    return job.fate == fate || job.has_process_that(fate);
}

} // namespace

const char* gap_in_processes(const Job& job) {
    if (job.unaccounted_programs != 0 || job.spawned_unmeasured)
        return "a program of the job was not measured";
    if (job.lacks_processes() || (job.notes & recording::files_removed) != 0)
        return "some processes left no readable data";
    if (job.is_partial || (job.notes & (recording::outlived | recording::buffers_calls)) != 0)
        return "the input is incomplete";
    if (has_fate(job, Fate::running))
        return "the job is still running";
    if (job.command_unmeasured || has_fate(job, Fate::unmeasured_exec))
        return "a program of the job was not measured";
    return job.uncounted_calls != 0 ? "some calls were not counted" : nullptr;
}

const char* gap_in_time(const analysis::Cost& cost) {
    return cost.lacks_time ? "the input states a negative or impossible time" : nullptr;
}

const char* gap_in_transfers(const analysis::Cost& cost) {
    return cost.lacks_counts ? "the input states a negative count" : gap_from_io_uring(cost.maybe_io_uring);
}

const char* gap_from_io_uring(bool was_used) {
    return was_used ? "some of its use of io_uring was not seen" : nullptr;
}

const char* gap_in_mappings(const Job& job) {
    return (job.notes & recording::mappings_unsure) != 0 ? "some mappings were not examined to their end" : nullptr;
}

const char* gap_in_faults(const Job& job) {
    return (job.notes & recording::faults_lost) != 0 ? "some page faults were not seen" : nullptr;
}

const char* gap_in_io(const Job& job) {
    if (const char* gap = gap_from_io_uring((job.notes & recording::io_uring_unseen) != 0))
        return gap;
    if ((job.notes & (recording::stopped_measuring | recording::unmeasured_program)) != 0)
        return "part of the job was not measured";
    if ((job.notes & recording::aio_unseen) != 0)
        return "asynchronous I/O was not seen";
    if (!job.bypasses.empty())
        return "the kernel counted I/O that was not seen";
    if (const char* gap = gap_in_processes(job))
        return gap;
    return job.unchecked_processes != 0 ? "a process could not be checked against the kernel's account" : nullptr;
}

const char* gap_in_files(const Job& job, const ViewOptions& options) {
    const bool lacks_names = (job.notes & recording::file_limit_reached) != 0;
    if (job.spilled_processes != 0 || (job.notes & recording::detail_lost) != 0 ||
        (lacks_names && options.is_filtered()))
        return "some files have no record of their own";
    if ((job.notes & recording::descriptor_replaced) != 0 && options.is_filtered())
        return "some bytes may be given to the wrong file";
    return gap_in_io(job);
}

bool could_hold_io(const Job& job) {
    return job.has_counts() && job.level != Level::none;
}

bool could_hold_mpi(const Job& job) {
    return job.holds.mpi_calls && (job.notes & recording::mpi_unseen) == 0 &&
           (!job.mpi.empty() || (job.source == recording::Source::replacement && could_hold_io(job)));
}

} // namespace iogauge::report
