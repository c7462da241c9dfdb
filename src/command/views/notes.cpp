#include "command/views/notes.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/human.hpp"

#include <cstring>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>

namespace iogauge::report {
namespace {

using analysis::Fate;
using analysis::Job;
using recording::Source;

std::string signal_name(int signal) {
    // The names are listed here because the C library of RHEL 8 lacks sigabbrev_np.
    constexpr std::string_view names[] = {"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                                          "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                                          "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                                          "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
    return signal >= 1 && signal <= std::ssize(names) ? fmt::format("SIG{}", names[signal - 1])
                                                      : fmt::format("signal {}", signal);
}

// Processes that ended alike share a line.
void note_fates(const Job& job, std::vector<std::string>& notes) {
    std::map<std::pair<Fate, int>, std::vector<const analysis::ProcessRow*>> alike;
    for (const analysis::ProcessRow& process : job.processes) {
        const bool is_the_command = process.is_the_command && process.fate == job.fate;
        const bool has_status = process.fate == Fate::immediate_exit || process.fate == Fate::signalled;
        const bool has_succeeded = process.fate == Fate::immediate_exit && process.code == 0;
        if (!has_succeeded && process.fate != Fate::exited && process.fate != Fate::detached &&
            process.fate != Fate::became_launcher && process.fate != Fate::untold && !is_the_command)
            alike[{process.fate, has_status ? process.code : 0}].push_back(&process);
    }
    for (const auto& [fate, processes] : alike) {
        const analysis::ProcessRow& first = *processes.front();
        const std::string others = processes.size() > 1 ? fmt::format(" and {} more", processes.size() - 1) : "";
        notes.push_back(
            fmt::format("process {} ({}){}: {}", first.pid, first.program, others, fate_text(fate.first, fate.second)));
    }
}

std::string bypass_text(const analysis::Bypass& bypass) {
    std::string amount = fmt::format("{} bytes read and {} written", analysis::human_count(bypass.bytes[reading]),
                                     analysis::human_count(bypass.bytes[writing]));
    if (bypass.pid == 0)
        return amount;
    constexpr const char* or_by[] = {"", " or a child that left no record or was killed",
                                     " or the process that waited for it"};
    return fmt::format("{} by process {} ({}){}", amount, bypass.pid, bypass.program, or_by[bypass.or_by]);
}

std::string trapping_text(const Job& job) {
    const uint64_t transfers =
        analysis::kernel_flow(job.totals, reading).calls + analysis::kernel_flow(job.totals, writing).calls;
    const std::string times =
        job.totals.patched.calls == 0
            ? "system calls were trapped, which inflates times"
            : fmt::format("{} of {} reads and writes ran in patched code, and have true times; all other system calls "
                          "were trapped, which inflates theirs",
                          analysis::human_count(job.totals.patched.calls), analysis::human_count(transfers));
    return times + "; streams and MPI appear as their system calls; timer states and OpenMP are not seen" +
           (job.source == Source::trapping ? "; sanitizers' leak checking was off" : "");
}

void note_unseen(const Job& job, std::vector<std::string>& notes) {
    if (job.level == Level::none)
        return;
    if (job.command_unmeasured) {
        notes.emplace_back("the command did not load the library, as with a static or setuid program; "
                           "`iogauge run --trap` measures a static one");
    } else if (!job.bypasses.empty() && job.source != Source::replacement) {
        notes.emplace_back("the kernel counted I/O that was not trapped, such as that of a 32-bit program");
    } else if (!job.bypasses.empty()) {
        const size_t others = job.bypasses.size() - 1;
        notes.push_back(fmt::format(
            "some I/O bypassed the library: {}{}. That happens with {}raw system calls, a static "
            "program, or a child that cleared LD_PRELOAD or changed user; "
            "`iogauge run --trap` sees those",
            bypass_text(job.bypasses.front()),
            others == 0 ? "" : fmt::format(", and smaller amounts by {} more", others),
            (job.notes & recording::excludes_programs) != 0 ? "a program that IOGAUGE_EXCLUDE names, " : ""));
    }
    if (job.unaccounted_programs != 0)
        notes.push_back(fmt::format(
            "the I/O of {} that left no record cannot be known: the kernel keeps no account of a child that is reaped "
            "automatically, or that no measured process waits for",
            job.unaccounted_programs == 1 ? "a program" : fmt::format("{} programs", job.unaccounted_programs)));
    if (job.unchecked_processes != 0)
        notes.push_back(fmt::format(
            "whether I/O bypassed the library cannot be known for {} that no measured process waited for, and that was "
            "killed or left by its own system call, as Go programs do",
            job.unchecked_processes == 1 ? "a process" : fmt::format("each of {} processes", job.unchecked_processes)));
    if ((job.notes & recording::aio_unseen) != 0)
        notes.emplace_back("asynchronous I/O bypassed the library, by inline system calls or results taken straight "
                           "from the kernel's ring; its bytes are unknown, not zero");
    if ((job.notes & recording::descriptor_replaced) != 0)
        notes.emplace_back("a descriptor was closed where no wrapper saw it; if its number was used again in the same "
                           "way, some bytes are given to the earlier file; `iogauge run --trap` is exact");
    if ((job.notes & recording::mpi_unseen) != 0)
        notes.emplace_back("the program called MPI past the wrappers, as a library that is opened with RTLD_DEEPBIND "
                           "does; those MPI calls are missing");
    if ((job.notes & recording::datasets_unseen) != 0)
        notes.emplace_back("some calls of HDF5, NetCDF or PnetCDF could not be measured, and are missing from the "
                           "datasets; the system calls beneath them are counted");
    if ((job.notes & recording::buffers_calls) != 0)
        notes.emplace_back("the tracer was killed or still runs elsewhere, so the reads and writes of about the last "
                           "10 ms may be missing");
    if (job.spawned_unmeasured)
        notes.emplace_back("the processes that MPI_Comm_spawn started were not measured; to reach them, put `iogauge "
                           "run` before mpirun");
    if (job.lost_files != 0 || (job.notes & recording::files_removed) != 0)
        notes.push_back(fmt::format("files of the recording were removed; {}",
                                    job.lost_files != 0 ? fmt::format("what {} of them held is lost", job.lost_files)
                                                        : "those of programs that had ended by then are lost"));
    if (job.is_part_of_recording)
        notes.emplace_back("the input is one of several files of a recording, and the others are left out; name their "
                           "directory to see the whole job");
}

void note_rings(const Job& job, std::vector<std::string>& notes) {
    constexpr std::pair<recording::Note, const char*> causes[] = {
        {recording::ring_bypassed, "some requests were submitted where that could not be seen, as by inline system "
                                   "calls without `--trap`, or on a ring from before a fork with it"},
        {recording::ring_polled,
         "the kernel polled a ring for requests, which can be followed only through a shared liburing"},
        {recording::ring_ambiguous,
         "requests that were under way together had the same user_data, so their results could not be told apart"},
        {recording::ring_overrun, "results were overwritten before they were seen, since more of them than the "
                                  "completion ring holds were taken without a call"},
        {recording::ring_unsupported, "a ring had flags or requests that this release does not know"},
        {recording::ring_without_result,
         "some requests asked for no result, or had none when their ring or process ended"},
        {recording::ring_unassigned, "some requests were on registered files whose registration was not seen"}};
    std::vector<const char*> found;
    for (const auto& [note, cause] : causes)
        if ((job.notes & note) != 0)
            found.push_back(cause);
    const std::string reasons = found.empty() ? "" : fmt::format(": {}", fmt::join(found, "; "));
    if ((job.notes & recording::io_uring_unseen) != 0)
        notes.push_back(
            fmt::format("the program used io_uring, and {} bytes that went through it are unknown, not zero{}",
                        job.totals.ring_bytes == ByDirection<uint64_t>{} ? "the" : "some", reasons));
    else if (!found.empty())
        notes.push_back("the totals of io_uring are exact, but the files or offsets of some requests are unknown" +
                        reasons);
}

void note_mappings(const Job& job, std::vector<std::string>& notes) {
    if (job.totals.mapped_bytes != 0 && !job.holds.brought_in)
        notes.push_back(fmt::format("{} of files were mapped; how much was read or written through mmap is unknown",
                                    analysis::human_bytes(job.totals.mapped_bytes)));
    const uint64_t brought_in = analysis::cost_of_files(job).brought_in;
    if (job.totals.mapped_bytes + brought_in != 0 && job.holds.brought_in) {
        const bool is_whole = (job.notes & recording::mappings_unsure) == 0;
        notes.push_back(fmt::format("{} of files were mapped, and {}{} were brought into mappings, which is in no "
                                    "count of bytes read or written{}",
                                    analysis::human_bytes(job.totals.mapped_bytes), is_whole ? "" : "at least ",
                                    analysis::human_bytes(brought_in),
                                    (job.notes & recording::has_live_mappings) != 0
                                        ? "; what a killed or running process has in its mappings is unknown"
                                    : (job.notes & recording::mappings_unexamined) != 0
                                        ? "; some mappings could not be examined, or only too slowly"
                                        : ""));
    }
    if ((job.notes & recording::faults_lost) != 0)
        notes.emplace_back("some page faults were not seen: they came too fast, were in a mapping that `mremap` has "
                           "moved, or were in a part of the job that ran without --faults");
}

void note_blind_spots(const Job& job, std::vector<std::string>& notes) {
    if ((job.notes & recording::outlived) != 0)
        notes.emplace_back("some processes outlived the command, and what they did afterwards is unknown; wait for "
                           "them, or record on a local disk with -o");
    if ((job.notes & recording::unmeasured_program) != 0)
        notes.emplace_back("a program was started without the library, and its I/O is missing: it is a 32-bit one, "
                           "cannot see the library, or is under a seccomp filter that forbids the library's calls");
    if ((job.notes & recording::stopped_measuring) != 0)
        notes.emplace_back("a process forbade itself to read the clock, as strict seccomp does; what it did afterwards "
                           "is unknown");
    if ((job.notes & recording::excludes_programs) != 0)
        notes.emplace_back("if a program ran that IOGAUGE_EXCLUDE names, its I/O is missing");
    note_rings(job, notes);
    note_mappings(job, notes);
    if ((job.notes & recording::stdio_unhooked) != 0)
        notes.emplace_back("the stdio hooks were off (IOGAUGE_STDIO_HOOKS=0, or their self-test failed): streams show "
                           "what the program asked for, without times, offsets, inline calls or formatted input");
}

void note_losses(const Job& job, std::vector<std::string>& notes) {
    if ((job.notes & recording::stacks_unavailable) != 0)
        notes.emplace_back("libunwind could not be used, so each call has its direct caller in place of a stack");
    if ((job.notes & recording::python_unread) != 0)
        notes.emplace_back("Python's frames were not read (IOGAUGE_PYTHON_LINES=0, or the interpreter is not a usual "
                           "release build of CPython 3.8 to 3.14), so its calls have only native frames");
    if ((job.notes & recording::sites_incomplete) != 0)
        notes.emplace_back("some calls could not be tied to a site");
    if ((job.notes & recording::regions_incomplete) != 0)
        notes.emplace_back("some timer states were not kept: there were too many, they were nested too deeply, or a "
                           "signal handler used one amid another's bookkeeping");
    if ((job.notes & recording::openmp_unseen) != 0)
        notes.emplace_back(
            "OpenMP constructs were not seen: LLVM's runtime takes one tool, and had another or was told to take none");
    if ((job.notes & recording::regions_misnested) != 0)
        notes.emplace_back(
            "some timer states were not left in the order of their entering; the inner ones end with the outer");
    if ((job.notes & recording::file_limit_reached) != 0)
        notes.push_back(fmt::format("a process reached its limit of files; later ones share the row {}, and totals are "
                                    "exact; raise it with --max-files or IOGAUGE_MAX_FILES",
                                    recording::other_files));
    if ((job.notes & recording::could_not_grow) != 0)
        notes.push_back(fmt::format("the recording could not grow (disk space, or a limit on file size, descriptors or "
                                    "memory); totals are exact, but the detail of some files is lost to the row {}",
                                    recording::other_files));
    const auto note_lost_detail = [&](recording::Note note, std::string_view cause, std::string_view remedy) {
        if ((job.notes & note) != 0)
            notes.push_back(fmt::format("{}; totals are exact, but later calls are lost to the row {}, and may be "
                                        "missing from their own files, MPI functions, sites and states{}",
                                        cause, recording::other_files, remedy));
    };
    note_lost_detail(recording::budget_spent, "the memory budget was spent",
                     "; raise it with --max-memory or IOGAUGE_MAX_MEMORY");
    note_lost_detail(recording::address_budget_spent,
                     "a process's recording reached a twentieth of its limit on address space or data", "");
    note_lost_detail(recording::sandboxed, "the program's seccomp filter forbade system calls that iogauge needs", "");
    if (job.has_untied_calls)
        notes.push_back(fmt::format("the row {} holds calls that could not be tied to their file, as when a signal "
                                    "handler jumps out of one",
                                    recording::other_files));
    if (job.spilled_processes != 0)
        notes.push_back(fmt::format("{} programs could not make a recording of their own, and are only in the totals",
                                    job.spilled_processes));
    if (job.uncounted_calls != 0)
        notes.push_back(fmt::format("{} calls were not counted, for lack of memory or under a seccomp filter",
                                    job.uncounted_calls));
    notes.insert(notes.end(), job.unbegun.begin(), job.unbegun.end());
    if (job.unread_files != 0)
        notes.push_back(
            fmt::format("{} of the recording's files could not be read, and are left out", job.unread_files));
    else if (!job.errors.empty())
        notes.emplace_back("a part of the input could not be read, and is left out");
}

std::string ranks_text(const std::vector<analysis::RankRange>& ranges) {
    constexpr size_t most_ranges = 200;
    std::string text = ranges.size() == 1 && ranges[0].first == ranges[0].last ? "rank " : "ranks ";
    for (const auto& [first, last] : std::span(ranges).first(std::min(ranges.size(), most_ranges)))
        text += first == last ? fmt::format("{},", first) : fmt::format("{}-{},", first, last);
    text.pop_back();
    return ranges.size() > most_ranges ? text + " and more" : text;
}

std::vector<std::string> remarks_on(const analysis::MpiRank& rank) {
    std::vector<std::string> remarks;
    for (const uint32_t function : rank.data.calls_under_way)
        remarks.push_back(fmt::format("{} in {}", rank.running ? "now" : "ended", mpi_functions()[function].name));
    if (remarks.empty() && rank.has(MpiProcess::initialised) && !rank.has(MpiProcess::finalised))
        remarks.push_back(fmt::format("{} outside any MPI call", rank.running ? "now" : "ended"));
    if (rank.has(MpiProcess::initialised) && !rank.has(MpiProcess::finalised) && !rank.running)
        remarks.emplace_back("did not reach MPI_Finalize; the counts so far are shown");
    if (!rank.data.calls_under_way.empty() && !rank.running)
        remarks.emplace_back("the time of a call that never returned is not counted");
    if (rank.processes > 1)
        remarks.push_back(
            fmt::format("{} processes are merged here: several jobs, spawned processes, or another MPI's launcher",
                        rank.processes));
    if (rank.has(MpiProcess::no_back_end))
        remarks.emplace_back("there is no back end for this MPI, so calls and times are counted, but bytes, messages "
                             "and MPI-IO counters are unknown");
    if (rank.leaves_calls_out())
        remarks.emplace_back(
            "MPI_Pcontrol paused or reset the MPI view's functions and messages, and MPI's call sites; "
            "all else is of the whole run");
    if (rank.has(MpiProcess::bytes_lost))
        remarks.emplace_back("some MPI requests could not be followed, so bytes may be too low");
    return remarks;
}

void note_ranks(const Job& job, std::vector<std::string>& notes) {
    std::map<std::string, std::vector<analysis::RankRange>> alike;
    for (const analysis::MpiRank& rank : job.mpi) {
        for (const std::string& remark : remarks_on(rank)) {
            auto& ranges = alike[remark];
            if (ranges.empty() || ranges.back().last < rank.rank - 1)
                ranges.push_back({rank.rank, rank.rank});
            ranges.back().last = rank.rank;
        }
    }
    for (const auto& [remark, ranges] : alike)
        notes.push_back(ranks_text(ranges) + ": " + remark);
    if (!job.missing_ranks.empty() && job.level != Level::none)
        notes.push_back(ranks_text(job.missing_ranks) + " left no data" +
                        (job.launcher_programs != 0 ? "; to reach other nodes, put `iogauge run` after mpirun" : ""));
    if (job.launcher_programs != 0)
        notes.emplace_back("the I/O of the job's launcher is left out");
}

} // namespace

std::string command_line(const Job& job) {
    return fmt::format("{}", fmt::join(job.command, " "));
}

std::string fate_text(Fate fate, int code) {
    switch (fate) {
    case Fate::exited:
        return fmt::format("exit status {}", code & 0xff);
    case Fate::immediate_exit:
        return fmt::format("exit status {}, by _exit", code & 0xff);
    case Fate::signalled:
        return fmt::format("killed by {}", signal_name(code));
    case Fate::unmeasured_exec:
        return "ended by exec of a program that was not measured";
    case Fate::became_launcher:
        return "became the job's launcher";
    case Fate::detached:
        return "left running";
    case Fate::running:
        return "still running";
    case Fate::collected_early:
        return "still running when it was collected";
    case Fate::untold:
        return "exit status unknown";
    default:
        return "end not recorded (killed, crashed, or running on another host)";
    }
}

std::vector<std::string> notes_on(const Job& job) {
    std::vector<std::string> notes;
    if (job.level == Level::none)
        notes.emplace_back("the level was `none`, so no call was counted");
    if (job.source != Source::replacement)
        notes.push_back(trapping_text(job));
    note_unseen(job, notes);
    note_blind_spots(job, notes);
    note_losses(job, notes);
    note_fates(job, notes);
    note_ranks(job, notes);
    notes.insert(notes.end(), job.remarks.begin(), job.remarks.end());
    return notes;
}

void write_notes(std::ostream& out, const std::vector<std::string>& notes) {
    for (const std::string& note : notes)
        out << "note: " << for_terminal(note) << '\n';
}

} // namespace iogauge::report
