// The stored form of one process's recording. docs/internals/recording-format.md describes it, and says which changes
// need a new version.
#pragma once

#include "core/model/file_parts.hpp"
#include "core/model/level.hpp"
#include "core/model/mpi.hpp"
#include "core/model/totals.hpp"

#include <bit>

namespace iogauge::recording {

inline constexpr uint64_t magic = 0x0a'45'47'55'41'47'4f'49; // "IOGAUGE\n", little-endian
inline constexpr uint32_t format_version = 3;
inline constexpr const char* file_suffix = ".iog";

enum class Source : uint32_t {
    launcher, // the iogauge command's own file
    replacement,
    trapping,
    attachment, // trapping that began while the process ran
};

enum class Ending : uint32_t { unknown, exited, immediate_exit, exec, signalled, detached };

// Each of these tells the reader of something that the counters lack.
enum Note : uint64_t {
    stdio_unhooked = 1 << 0,
    file_limit_reached = 1 << 1,
    could_not_grow = 1 << 2,
    io_uring_unseen = 1 << 3, // The notes that begin with `ring_` tell why.
    trace_limit_reached = 1 << 4,
    trace_out_of_space = 1 << 5,
    sites_incomplete = 1 << 6,
    stacks_unavailable = 1 << 7,
    regions_incomplete = 1 << 8,
    regions_misnested = 1 << 9,
    openmp_unseen = 1 << 10,
    outlived = 1 << 11, // Only version 2: a staged recording was closed while processes still ran.
    excludes_programs = 1 << 12,
    budget_spent = 1 << 13,
    address_budget_spent = 1 << 14,
    trace_out_of_memory = 1 << 15,
    sandboxed = 1 << 16,           // a seccomp filter forbade a system call that the monitor needed
    stopped_measuring = 1 << 17,   // the program forbade reading the clock
    unmeasured_program = 1 << 18,  // one was started that could not load the library
    files_removed = 1 << 19,       // This file was removed during the run, and written again at its end.
    aio_unseen = 1 << 20,          // Asynchronous requests were made or collected where no wrapper saw it.
    descriptor_replaced = 1 << 21, // A descriptor was closed unseen, so calls may have counted for its earlier file.
    mpi_unseen = 1 << 22,          // MPI was initialised where no wrapper saw it.
    datasets_unseen = 1 << 26,     // Some calls of HDF5, NetCDF or PnetCDF could not be led through the library.
    python_unread = 1 << 30,       // The process has a Python interpreter whose frames were not read.
    ring_bypassed = 1ULL << 31,    // Requests were submitted where no wrapper saw it.
    ring_polled = 1ULL << 32,      // The kernel took requests from a ring without a call.
    ring_ambiguous = 1ULL << 33,   // Requests that were under way together had the same user_data.
    ring_overrun = 1ULL << 34,     // Results were overwritten before they were seen.
    ring_unsupported = 1ULL << 35, // A flag or a kind of request is not understood.
    ring_without_result = 1ULL << 36,
    ring_unassigned = 1ULL << 37,     // A request was on a registered file that is not known.
    mappings_unexamined = 1ULL << 38, // What some mapping held could not be found out.
    faults_watched = 1ULL << 39,      // only in a launcher's file, as is the next
    faults_lost = 1ULL << 40,
    // These are withdrawn when the process ends in good order.
    has_live_mappings = 1ULL << 41,
    buffers_calls = 1ULL << 42, // See recording/pending.hpp.
    awaits_ring = 1ULL << 43,   // Requests are under way. Their results may have been taken without a call.
};

inline constexpr uint64_t trace_stopped = trace_limit_reached | trace_out_of_space | trace_out_of_memory;
// With any of these, some calls are in the totals but not with their files.
inline constexpr uint64_t detail_lost = could_not_grow | budget_spent | address_budget_spent | sandboxed;
// With any of these, some calls are not even in the totals.
inline constexpr uint64_t calls_lost =
    outlived | stopped_measuring | unmeasured_program | files_removed | aio_unseen | buffers_calls;
// With any of these, some of io_uring's bytes are not with their files.
inline constexpr uint64_t ring_files_unsure = io_uring_unseen | ring_ambiguous | ring_unassigned;
// With any of these, more may have been brought into mappings than was counted.
inline constexpr uint64_t mappings_unsure = mappings_unexamined | has_live_mappings | detail_lost;

enum Trait : uint32_t {
    has_user = 1 << 0,
    began_by_fork = 1 << 1,
    is_script = 1 << 2,      // `program` is a script, which the kernel gave to its interpreter.
    parent_outside = 1 << 3, // `parent_pid` is an id in an outer pid namespace.
};

// What a program was compiled from. The second byte of the traits holds it.
enum class Language : uint8_t { unknown, c, cpp, fortran, go, rust };

inline uint32_t traits_of(Language language) {
    return static_cast<uint32_t>(language) << 8;
}

inline Language language_in(uint32_t traits) {
    return static_cast<Language>(traits >> 8 & 0xff);
}

struct Header {
    uint64_t magic;
    uint32_t version;
    Source source;
    uint64_t used;   // where the next record goes
    uint64_t extent; // the end of the last segment
    Level level;
    int32_t pid;
    int32_t parent_pid;
    int32_t rank; // of a parallel job; -1 outside one
    Ticks start_ticks;
    int64_t start_realtime_ns;
    int64_t start_boottime_ns;
    double ns_per_tick;
    Ticks end_ticks;
    Ending ending;
    int32_t end_code; // the exit status or signal
    uint64_t notes;
    uint64_t uncounted_calls;
    uint64_t own_bytes_written;
    uint64_t loaded_objects;
    uint64_t spilled_processes;
    int64_t command_pid; // in a launcher's file, the process that it started or attached to
    int64_t ranks;       // how many the job has; 0 if unknown
    char host[72];
    char program[256];
    uint64_t trace_bytes;
    Ticks trace_stop_ticks; // 0 while the trace is whole
    uint64_t stored_memory; // what the file takes of the budget, if it is in memory
    uint32_t schema;        // the checksum of the schema that its records follow
    uint32_t holds_schema;  // 1 if the text of that schema is among its records
    uint32_t traits;
    uint32_t user;
    uint32_t pid_namespace; // its inode number, or 0 if unknown
    // A node's processes number their files from 1, so that a reader can tell if one is missing. 0 is no number. A
    // launcher has the last number from before its command's start in `serial`, and from its end in `last_serial`.
    uint32_t series;
    uint32_t serial;
    uint32_t last_serial;
    Ticks complete_until; // See recording/pending.hpp.
    uint64_t reserved[12];
};
static_assert(sizeof(Header) == 640);

// Such a program exits by its own system call, which no wrapper sees, so only a parent can tell its end.
inline bool is_wrapped_go(const Header& header) {
    return header.source == Source::replacement && language_in(header.traits) == Language::go;
}

// Tells one program's run in one process from all others, whatever file holds it.
struct ImageKey {
    std::array<char, sizeof(Header::host)> host;
    int32_t pid;
    int64_t start_realtime_ns;
    Ticks start_ticks;

    auto operator<=>(const ImageKey&) const = default; // NOLINT(modernize-use-nullptr): it misreads the comparison
};

inline ImageKey key_of(const Header& header) {
    return {std::to_array(header.host), header.pid, header.start_realtime_ns, header.start_ticks};
}

// A pack holds the recordings of one node, each after a PackMember.
inline constexpr uint64_t pack_magic = 0x0a'4b'43'41'50'47'4f'49; // "IOGPACK\n"
inline constexpr const char* pack_prefix = "node@";               // no host name has this character

struct PackHeader {
    uint64_t magic;
    uint32_t version;
    uint32_t reserved;
    uint64_t committed; // what lies beyond is not part of it
    char job[104];
};

struct PackMember {
    uint64_t size;
    uint64_t is_final; // 0 in a copy of a process that was still running
};

enum class Kind : uint8_t {
    padding = 1, // fills the rest of its segment
    thread,
    name,
    child_end = 11,
    argument,
    mount, // see recording/mounts.hpp
    kernel_account,
    mpi_process,
    mpi_thread,
    mpi_calls,   // its subject is the function's index
    mpi_peer,    // its subject is the receiver's rank
    filler = 21, // keeps two threads' counters out of one cache line
    trace,       // see recording/trace.hpp
    thread_heat, // Only version 2; see command/load/recorded_heat.cpp.
    region_name, // the subject of both is the region's number
    region_totals,
    loaded_module,
    site, // the subject of both is the site's number
    site_totals,
    communicator,    // its subject is the communicator's number
    object,          // its subject is a number that no file has
    schema,          // a piece of the schema's text
    file_totals,     // a Totals for one file, which only the process's own event sets read
    process_account, // see recording/account.hpp
    command_line,    // the program's words, each with its NUL; the subject is their size in bytes
    job_variables,   // the same for the scheduler's environment variables
    device_calls,    // for this and the next three, see model/operations.hpp
    device_latencies,
    file_calls,
    rename,
    device_heat,     // its subject is a DeviceKey
    unread_variable, // NAME=value that the library could not follow, then what it used instead, each with its NUL
    read_ranges,     // Its subject is a file. A thread that read the file from its start, without a gap, has none.
    dataset_layout,  // see model/datasets.hpp
    // For these three, see recording/call_sites.hpp.
    python_function = 50,
    python_frame,
    python_site,
    job_span = 55, // Its subject is a region's number. See recording/job_totals.hpp.
    mapped_file,   // for this and the next, see recording/faults.hpp
    page_faults,
    last_fixed = 63,
// The parts of the layers follow. Their numbers change with the tables, so the schema names them.
#define IOGAUGE_PART(kind, layer, member) kind,
#define IOGAUGE_VALUE_TABLE(kind, layer, table) kind,
#include "generated_layer_parts.inc"
#undef IOGAUGE_PART
#undef IOGAUGE_VALUE_TABLE
    end_of_parts,
};
static_assert(Kind::end_of_parts <= Kind{128}, "a tag has seven bits for the kind");

// The subject of such a record is the number of a file, or of an object inside one.
inline bool is_file_part(Kind kind) {
    return kind > Kind::last_fixed && kind < Kind::end_of_parts;
}

// The word before each record. One store publishes it and a payload of zeroes is valid, so a reader never meets a
// record that is only half made.
struct Tag {
    uint64_t words : 13; // of the payload
    uint64_t kind_code : 7;
    uint64_t thread : 16;
    uint64_t subject : 28; // the file's number; in a thread record, the Role

    [[nodiscard]] Kind kind() const { return static_cast<Kind>(kind_code); }
    [[nodiscard]] size_t payload_size() const { return size_t{words} * sizeof(uint64_t); }
};
static_assert(sizeof(Tag) == sizeof(uint64_t));

inline constexpr size_t largest_payload = 16'000;
inline constexpr uint32_t most_threads = (1U << 16) - 1;
inline constexpr uint32_t most_files = (1U << 28) - 1024;

enum class Role : uint32_t {
    program,
    library, // the I/O that PAPI and the MPI library do for themselves: kept only to explain the kernel's account
};

// Thread 0 follows the header. It takes the totals of every thread that got no record of its own.
struct ThreadRecord {
    int64_t tid;
    Totals totals;
};

// The NUL-terminated path follows.
struct NameRecord {
    uint32_t file_alignment; // 0 if unknown
    FileKind kind;
    uint32_t device : 24; // see recording/mounts.hpp

    [[nodiscard]] const char* path() const { return reinterpret_cast<const char*>(this + 1); }
};
static_assert(sizeof(NameRecord) == 8);

// A longer command line is cut off.
inline constexpr size_t longest_command_line = 4000;

// Something inside a file that a layer counts on, such as a dataset. Its NUL-terminated name follows.
struct ObjectRecord {
    uint32_t file; // the number of the file that holds it
    uint32_t reserved;
};

// The one row for all files that got no name of their own. In a recording it can also be the last part of a name,
// which then stands for all such files in and below that folder.
inline constexpr const char* other_files = "(other files)";

inline bool is_stand_in(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return path == other_files;
}

// The file is mapped in segments that double in size up to a limit. No record crosses from one to the next.
struct Segment {
    static constexpr uint64_t smallest = uint64_t{16} << 10;
    static constexpr uint64_t largest = uint64_t{4} << 20;
    static constexpr size_t most = 2048;

    size_t index;
    uint64_t start;
    uint64_t size;

    static Segment holding(uint64_t offset) {
        constexpr size_t growing = std::bit_width(largest / smallest);
        if (offset >= largest)
            return {growing - 1 + offset / largest, offset / largest * largest, largest};
        if (offset < smallest)
            return {0, 0, smallest};
        return {std::bit_width(offset / smallest), std::bit_floor(offset), std::bit_floor(offset)};
    }

    [[nodiscard]] uint64_t end() const { return start + size; }
};

// Where the record after the one at `offset` starts.
inline uint64_t offset_after(uint64_t offset, Tag tag) {
    return tag.kind() == Kind::padding ? Segment::holding(offset).end() : offset + sizeof(Tag) + tag.payload_size();
}

// Whether a record of a file that someone else wrote can be stepped over safely. Its kind need not be known.
inline bool is_well_formed(uint64_t offset, Tag tag) {
    return tag.kind() >= Kind::padding && offset_after(offset, tag) <= Segment::holding(offset).end();
}

} // namespace iogauge::recording
