// Opening a store, and appending to it. store_growth.cpp maps its segments.
#include "core/recording/store.hpp"

#include "core/base/proc.hpp"
#include "core/base/text.hpp"
#include "core/recording/account.hpp"
#include "core/recording/schema.hpp"
#include "core/recording/segments.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace iogauge::recording {
namespace {

constexpr int open_new = open_existing | O_CREAT | O_EXCL;
constexpr int64_t shortest_clock_baseline_ns = 40'000;

// Asking is slow, so it is skipped where the answer is as good as known. A new namespace hands out low ids first, and
// its first measured process then tells all later ones to ask.
uint32_t find_pid_namespace(const Identity& identity, SharedBudget* node) {
    constexpr int low_id = 300;
    const uint32_t first = node ? load(node->pid_namespace) : 0;
    if (first != 0 && load(node->has_several_namespaces) == 0 && std::min(identity.pid, identity.parent_pid) > low_id &&
        (identity.traits & parent_outside) == 0)
        return first;
    // A tracer gives its tracees the ids that they have in its own namespace.
    const uint32_t own = pid_namespace_of(ProcFile::own_process);
    if (node && own != 0 && !replace_if(node->pid_namespace, 0, own) && load(node->pid_namespace) != own)
        store(node->has_several_namespaces, 1);
    return own;
}

} // namespace

void host_name(std::span<char> name) {
    utsname system{};
    kernel::call(SYS_uname, &system);
    TextBuilder(name) << system.nodename;
    std::replace(name.begin(), name.end(), '/', '_');
}

std::optional<std::string_view> take_mapped_recording(std::string_view& maps) {
    while (!maps.empty()) {
        std::string_view path = take_line(maps);
        path.remove_prefix(std::min(path.find('/'), path.size()));
        if (path.ends_with(file_suffix))
            return path;
    }
    return std::nullopt;
}

int command_started_by(const Header& header, int pid) {
    return header.source == Source::launcher && header.pid == pid ? static_cast<int>(header.command_pid) : 0;
}

void Store::forget() {
    segments_[0] = nullptr; // written before anything is read, which spares a fresh page its second fault
    for (size_t index = 1; index < Segment::most && load(segments_[index]); ++index)
        segments_[index] = nullptr;
    spilling_ = half_reserved_ = false;
    account_ = nullptr;
    growing_ = failed_growths_ = 0;
    counter_bytes_ = 0;
    why_full_ = could_not_grow;
    path_[0] = '\0';
    origin_ = ClockPair::take();
}

void Store::close() {
    for (Segment segment = Segment::holding(0); segment.index < Segment::most && segments_[segment.index];
         segment = Segment::holding(segment.end()))
        unmap_segment(segments_[segment.index], segment);
    budget.close();
    forget();
}

void Store::open_budget(std::string_view directory, const Identity& identity) {
    host_name(host_);
    // A forked child has its parent's.
    if (!budget.shared() && (TextBuilder(path_) << directory << "/" << budget_prefix << host_).fits())
        budget.open(path_, identity.memory_budget);
    budget.begin(identity.pid);
    budget.await_compaction();
}

int Store::create_in(std::string_view directory, const Identity& identity) {
    forget();
    open_budget(directory, identity);
    // A pid comes back with every exec, and when the kernel uses it again.
    int error = EEXIST;
    for (uint64_t image = budget.next_image(identity.pid); error == EEXIST; ++image) {
        TextBuilder path(path_);
        path << directory << "/" << host_ << "-" << static_cast<uint64_t>(identity.pid) << "-" << image << file_suffix;
        error = path.fits() ? begin(identity, open_new) : ENAMETOOLONG;
        if (error == 0)
            budget.note_image(identity.pid, image);
    }
    return error;
}

int Store::create_as(std::string_view path, const Identity& identity) {
    forget();
    open_budget({path.data(), std::min(path.rfind('/'), path.size())}, identity);
    return (TextBuilder(path_) << path).fits() ? begin(identity, open_new) : ENAMETOOLONG;
}

int Store::create_anonymous(const Identity& identity) {
    forget();
    budget.begin(identity.pid);
    return begin(identity, 0);
}

int Store::map_foreign(const Segment& segment, bool writable) {
    const long fd = kernel::call(SYS_openat, AT_FDCWD, path_, writable ? open_existing : O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return static_cast<int>(-fd);
    if (kernel::call(SYS_lseek, fd, 0, SEEK_END) >= static_cast<long>(segment.end()))
        segments_[segment.index] = map_segment_of(fd, segment, writable ? PROT_READ | PROT_WRITE : PROT_READ);
    kernel::call(SYS_close, fd);
    return segments_[segment.index] ? 0 : EINVAL;
}

int Store::open_foreign(std::string_view path, bool writable) {
    forget();
    TextBuilder(path_) << path;
    if (const int error = map_foreign(Segment::holding(0), writable))
        return error;
    if (load(header().magic) == magic && header().version == format_version && header().schema == schema_checksum)
        return 0;
    unmap_segment(segments_[0], Segment::holding(0));
    forget();
    return EINVAL;
}

void Store::begin_spilling(int cause) {
    spilling_ = true;
    fetch_add(header().spilled_processes, 1);
    if (cause != 0)
        note(cause == over_budget ? budget_spent : kernel::restriction.is_active ? sandboxed : could_not_grow);
}

int Store::spill_into(std::string_view path, int cause) {
    if (const int error = open_foreign(path, true))
        return error;
    begin_spilling(cause);
    return 0;
}

void Store::spill_into_inherited(Header& parents, int cause) {
    forget();
    segments_[0] = reinterpret_cast<std::byte*>(&parents);
    begin_spilling(cause);
}

int Store::observe(std::string_view path) {
    return open_foreign(path, false);
}

const std::byte* Store::reach(uint64_t offset) {
    const Segment segment = Segment::holding(offset);
    if (segment.index >= Segment::most || (!load(segments_[segment.index]) && map_foreign(segment, false) != 0))
        return nullptr;
    return segments_[segment.index] + (offset - segment.start);
}

int Store::begin(const Identity& identity, int open_flags) {
    const int64_t realtime_ns = clock_ns(CLOCK_REALTIME);
    const Ticks start = now();
    // A launcher's file takes the totals of the processes past the budget, so the budget cannot refuse it.
    const uint64_t stored = open_flags != 0 && budget.is_in_memory() ? first_bytes() : 0;
    if (stored != 0 && !budget.take_stored(stored, identity.source == Source::launcher))
        return over_budget;
    if (const int error = map_segment(Segment::holding(0), open_flags)) {
        if (stored != 0)
            budget.return_stored(stored);
        return error;
    }
    Header& head = header();
    head.stored_memory = stored;
    head.version = format_version;
    head.schema = schema_checksum;
    head.source = identity.source;
    head.used = sizeof head;
    head.level = identity.level;
    head.pid = identity.pid;
    head.parent_pid = identity.parent_pid;
    head.rank = identity.place.rank;
    head.ranks = identity.place.ranks;
    head.start_ticks = start;
    head.start_realtime_ns = realtime_ns;
    head.start_boottime_ns = clock_ns(CLOCK_BOOTTIME);
    TextBuilder(head.host) << host_;
    TextBuilder(head.program) << identity.program;
    append<ThreadRecord>(Kind::thread);
    if (open_flags != 0)
        describe_process(identity);
    refine_clock();
    store(head.magic, magic);
    if (open_flags != 0)
        store_schema_once(identity);
    return 0;
}

void Store::describe_process(const Identity& identity) {
    Header& head = header();
    SharedBudget* node = budget.shared();
    head.traits = identity.traits;
    if (kernel::may_call(SYS_geteuid)) {
        head.user = static_cast<uint32_t>(kernel::call(SYS_geteuid));
        head.traits |= has_user;
    }
    head.pid_namespace = find_pid_namespace(identity, node);
    if (node && load(node->serves_several_recordings) == 0) {
        replace_if(node->series, 0, static_cast<uint32_t>(head.start_ticks) | 1);
        head.series = load(node->series);
        head.serial =
            identity.source == Source::launcher ? load(node->last_serial) : fetch_add(node->last_serial, 1) + 1;
    }
    account_ = append<ProcessAccount>(Kind::process_account);
    const auto append_words = [&](Kind kind, std::string_view words) {
        const size_t size = std::min(words.size(), longest_command_line);
        if (void* copy = size != 0 ? append(kind, size, 0, static_cast<uint32_t>(size)) : nullptr)
            std::memcpy(copy, words.data(), size);
    };
    append_words(Kind::job_variables, identity.job_variables);
    append_words(Kind::command_line, identity.command_line);
}

// The schema takes two pages, so only the first file on each node holds it. The first launcher's file holds it in any
// case, because the budget's file may be left over from an earlier recording in the same directory.
void Store::store_schema_once(const Identity& identity) {
    SharedBudget* node = budget.shared();
    const bool is_first_launcher = identity.source == Source::launcher && identity.place.rank <= 0;
    if (node && load(node->stored_schema) == schema_checksum && !is_first_launcher)
        return;
    for (std::string_view rest = schema_text; !rest.empty();) {
        const size_t size = std::min(rest.size(), largest_payload / 2);
        void* piece = append(Kind::schema, size);
        if (!piece)
            return;
        std::memcpy(piece, rest.data(), size);
        rest.remove_prefix(size);
    }
    store(header().holds_schema, 1);
    if (node)
        store(node->stored_schema, schema_checksum);
}

void* Store::append(Kind kind, size_t size, uint32_t thread, uint32_t subject) {
    if (thread != 0 && load(last_thread_) != thread && exchange(last_thread_, thread) != 0)
        append(Kind::filler, arch::cache_line - sizeof(Tag));
    const uint64_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    const Tag wanted{words, static_cast<uint64_t>(kind), thread, subject};
    const Tag padding{0, static_cast<uint64_t>(Kind::padding), 0, 0};
    while (!spilling_ && size <= largest_payload) {
        const uint64_t offset = load(header().used);
        const Segment segment = Segment::holding(offset);
        if (segment.index >= Segment::most)
            break;
        std::byte* memory = load(segments_[segment.index]);
        const uint64_t end = offset_after(offset, wanted);
        if ((!memory || (load(half_reserved_) && end > first_half.end())) && !(memory = grow(segment)))
            break;

        // Whoever writes the tag owns the record. Anyone may then step over it, so no thread waits for another.
        auto& tag = *reinterpret_cast<uint64_t*>(memory + (offset - segment.start));
        const bool fits = end <= segment.end();
        const bool claimed = replace_if(tag, 0, std::bit_cast<uint64_t>(fits ? wanted : padding));
        replace_if(header().used, offset, offset_after(offset, std::bit_cast<Tag>(load(tag))));
        if (claimed && fits) {
            prefetch_what_follows(&tag + 1 + words);
            return &tag + 1;
        }
    }
    if (!spilling_)
        note(why_full_);
    return nullptr;
}

void Store::append_text(Kind kind, std::string_view first, std::string_view second) {
    constexpr char separator = '\0';
    const size_t size = std::min(first.size() + second.size() + 2, largest_payload);
    if (auto* text = static_cast<char*>(append(kind, size)))
        TextBuilder({text, size}) << first << std::string_view(&separator, 1) << second;
}

Totals& Store::shared_totals() const {
    return reinterpret_cast<ThreadRecord*>(segments_[0] + sizeof(Header) + sizeof(Tag))->totals;
}

void Store::note_end(Ending ending, int code) {
    budget.set_running(ending == Ending::unknown, spilling_ ? 0 : header().stored_memory);
    if (spilling_)
        return;
    refine_clock();
    header().end_code = code;
    header().end_ticks = ending == Ending::unknown ? 0 : now();
    store(header().ending, ending);
}

void Store::restore_if_removed() {
    struct stat status {};
    if (!account_ || kernel::restriction.is_active ||
        kernel::call(SYS_newfstatat, AT_FDCWD, path_, &status, AT_SYMLINK_NOFOLLOW) != -ENOENT)
        return;
    rlimit limit{}; // Going past it would raise SIGXFSZ.
    kernel::call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
    // After a chroot the file only seems to be gone. Its directory is then missing too, and this fails.
    const long fd = header().extent <= limit.rlim_cur ? kernel::call(SYS_openat, AT_FDCWD, path_, open_new, 0600) : -1;
    if (fd < 0)
        return;
    note(files_removed);
    uint64_t left = load(header().used);
    fetch_add(header().own_bytes_written, left);
    for_each_mapping([&](const std::byte* memory, uint64_t size) {
        kernel::call(SYS_write, fd, memory, std::min(size, left));
        left -= std::min(size, left);
    });
    kernel::call(SYS_ftruncate, fd, header().extent);
    kernel::call(SYS_close, fd);
}

void Store::refine_clock() const {
    if (!kernel::may_call(SYS_clock_gettime))
        return;
    header().ns_per_tick = measure_ns_per_tick(origin_, shortest_clock_baseline_ns);
}

} // namespace iogauge::recording
