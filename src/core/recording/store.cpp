#include "core/recording/store.hpp"

#include "core/base/proc.hpp"
#include "core/base/text.hpp"
#include "core/recording/schema.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace iogauge::recording {
namespace {

constexpr int open_existing = O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
constexpr int open_new = open_existing | O_CREAT | O_EXCL;
// MADV_POPULATE_WRITE, which older headers lack. It reserves blocks, and fails where a store would raise SIGBUS.
constexpr int populate_write = 23;
constexpr Segment first_half{0, 0, Segment::smallest / 2};
constexpr int64_t shortest_clock_baseline_ns = 40'000;

// Segments may be smaller than a page.
uint64_t page_offset(const Segment& segment) {
    return segment.start % arch::largest_page;
}

// Going past it would raise SIGXFSZ.
bool within_file_size_limit(const Segment& segment) {
    rlimit limit{};
    kernel::call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
    return segment.end() <= limit.rlim_cur;
}

// Blocks are reserved before they are mapped: a store to a hole on a full disk would raise SIGBUS.
int reserve(long fd, const Segment& segment, uint64_t& bytes_written) {
    const long result = kernel::call(SYS_fallocate, fd, 0, segment.start, segment.size);
    if (result != -EOPNOTSUPP)
        return static_cast<int>(-result);

    static char zeroes[Segment::smallest] IOGAUGE_APART;
    for (long size = 0; (size = kernel::call(SYS_lseek, fd, 0, SEEK_END)) < static_cast<long>(segment.end());) {
        const long written =
            size < 0 ? size : kernel::call(SYS_write, fd, zeroes, std::min(sizeof zeroes, segment.end() - size));
        if (written < 0)
            return static_cast<int>(-written);
        bytes_written += written;
    }
    return 0;
}

// Since Linux 5.14. Emulators accept any advice, and ignore it.
bool can_populate() {
    constexpr int made_up = 9999;
    static constinit bool is_known_to = false;
    return is_known_to || (is_known_to = kernel::call(SYS_madvise, nullptr, 0, populate_write) == 0 &&
                                         kernel::call(SYS_madvise, nullptr, 0, made_up) != 0);
}

// What a new file takes.
uint64_t first_bytes() {
    return can_populate() ? first_half.size : Segment::smallest;
}

bool advise(std::byte* memory, const Segment& segment, int advice) {
    return kernel::call(SYS_madvise, memory - page_offset(segment), page_offset(segment) + segment.size, advice) == 0;
}

std::byte* map_segment_of(long fd, const Segment& segment, int protection) {
    const uint64_t skipped = page_offset(segment);
    const int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    std::byte* memory = kernel::map(skipped + segment.size, protection, flags, fd, segment.start - skipped);
    // Reading ahead would fill the page cache with zeroes that may never be used.
    if (memory && fd >= 0)
        advise(memory + skipped, segment, MADV_RANDOM);
    return memory ? memory + skipped : nullptr;
}

void unmap_segment(const std::byte* memory, const Segment& segment) {
    kernel::unmap(memory - page_offset(segment), page_offset(segment) + segment.size);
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
    refine_clock();
    store(head.magic, magic);
    if (open_flags != 0)
        store_schema_once(identity);
    return 0;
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

int Store::map_file(long fd, const Segment& segment) {
    if (!within_file_size_limit(segment))
        return EFBIG;
    // Populating leaves the choice of blocks for later, and most files are packed and removed before then.
    const bool populates = segment.index == 0 && can_populate();
    uint64_t bytes_written = 0;
    if (const int error = populates ? static_cast<int>(-kernel::call(SYS_ftruncate, fd, segment.end()))
                                    : reserve(fd, segment, bytes_written))
        return error;
    std::byte* memory = map_segment_of(fd, segment, PROT_READ | PROT_WRITE);
    if (!memory)
        return ENOMEM;
    if (populates && !advise(memory, first_half, populate_write)) {
        unmap_segment(memory, segment);
        return ENOSPC;
    }
    half_reserved_ = populates;
    store(segments_[segment.index], memory);
    fetch_add(header().own_bytes_written, bytes_written);
    return 0;
}

int Store::map_segment(const Segment& segment, int open_flags) {
    int error = ENOMEM;
    if (path_[0] == '\0') {
        store(segments_[segment.index], map_segment_of(-1, segment, PROT_READ | PROT_WRITE));
    } else {
        const long fd = kernel::call(SYS_openat, AT_FDCWD, path_, open_flags, 0600);
        if (fd < 0)
            return static_cast<int>(-fd);
        struct stat status {};
        kernel::call(SYS_fstat, fd, &status);
        if (open_flags & O_CREAT)
            inode_ = status.st_ino;
        if ((open_flags & O_CREAT) && (status.st_mode & 0777) != 0600)
            kernel::call(SYS_fchmod, fd, 0600); // whatever the program's umask
        error = status.st_ino == inode_ ? map_file(fd, segment) : ESTALE;
        kernel::call(SYS_close, fd);
    }
    if (!segments_[segment.index]) {
        if (open_flags & O_CREAT)
            kernel::call(SYS_unlinkat, AT_FDCWD, path_, 0);
        return error;
    }
    raise_shared(header().extent, segment.end());
    return 0;
}

void Store::reserve_second_half() {
    // Later segments inherit the advice. They are populated at once, so they may as well come in large pages.
    const Segment first = Segment::holding(0);
    if (advise(segments_[0], first, MADV_NORMAL) && advise(segments_[0], first, populate_write))
        store(half_reserved_, false);
}

// Needs no descriptor, over which another thread could dup2 one of the program's own files. EINVAL before Linux 5.14.
int Store::extend_mapping(const Segment& segment) {
    const Segment previous = Segment::holding(segment.start - 1);
    std::byte* const source = segments_[previous.index] - page_offset(previous);
    if (path_[0] == '\0' || !can_populate())
        return EINVAL;
    if (!within_file_size_limit(segment))
        return EFBIG;

    // Whoever can write to the directory could have put a link, or another file, in this one's place.
    if (struct stat status{}; kernel::call(SYS_newfstatat, AT_FDCWD, path_, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
                              status.st_ino != inode_ || !S_ISREG(status.st_mode))
        return ESTALE;

    // With an old size of 0, mremap makes a second mapping of the same file, which may reach further.
    const uint64_t source_start = previous.start - page_offset(previous);
    const long copy = kernel::call(SYS_mremap, source, 0, segment.end() - source_start, MREMAP_MAYMOVE);
    if (copy < 0) // as under emulators
        return EINVAL;
    std::byte* const memory = reinterpret_cast<std::byte*>(copy) + (segment.start - source_start);
    kernel::call(SYS_munmap, copy, segment.start - page_offset(segment) - source_start);

    if (kernel::call(SYS_truncate, path_, segment.end()) != 0 || !advise(memory, segment, populate_write)) {
        unmap_segment(memory, segment);
        kernel::call(SYS_truncate, path_, segment.start);
        return ENOSPC;
    }
    raise_shared(header().extent, segment.end());
    store(segments_[segment.index], memory);
    return 0;
}

// What the budget is asked for when the file grows by `bytes`.
uint64_t Store::price_of(uint64_t bytes) const {
    const uint64_t trace_bytes = load(header().trace_bytes);
    if (trace_bytes == 0 || is_in_memory() || path_[0] == '\0')
        return bytes;
    // On disk, a trace's pages leave memory once they are written, so only the counters among them are paid for.
    const uint64_t accounted = trace_bytes + counter_bytes_;
    return std::max(load(header().used), accounted) - accounted;
}

bool Store::take_from_budget(uint64_t addresses, uint64_t price) {
    if (addresses != 0 && !budget.take_addresses(addresses)) {
        why_full_ = address_budget_spent;
        return false;
    }
    if (!(is_in_memory() ? budget.take_stored(price) : budget.take_working(static_cast<int64_t>(price)))) {
        budget.return_addresses(addresses);
        why_full_ = budget_spent;
        return false;
    }
    fetch_add(is_in_memory() ? header().stored_memory : counter_bytes_, price);
    return true;
}

void Store::return_to_budget(uint64_t addresses, uint64_t price) {
    budget.return_addresses(addresses);
    if (is_in_memory()) {
        fetch_add(header().stored_memory, -price);
        budget.return_stored(price);
    } else {
        fetch_add(counter_bytes_, -price);
        budget.take_working(-static_cast<int64_t>(price));
    }
}

// Reserves the second half of the first segment if that is still to do, and otherwise adds `segment`.
void Store::grow_once(const Segment& segment) {
    const bool is_half = half_reserved_;
    const uint64_t addresses = is_half ? 0 : segment.size;
    const uint64_t price = price_of(is_half ? first_half.size : segment.size);
    if (!take_from_budget(addresses, price))
        return;
    if (is_half)
        reserve_second_half();
    else
        add_segment(segment);
    if (half_reserved_ || (!is_half && !segments_[segment.index])) {
        return_to_budget(addresses, price);
        why_full_ = kernel::restriction.is_active ? sandboxed : could_not_grow;
    }
}

void Store::add_segment(const Segment& segment) {
    if (extend_mapping(segment) == EINVAL)
        map_segment(segment, open_existing);
    // Any counters among the trace come back at their next use.
    const Segment previous = Segment::holding(segment.start - 1);
    constexpr uint64_t worth_dropping = uint64_t{256} << 10;
    if (path_[0] != '\0' && !is_in_memory() && load(header().trace_bytes) != 0 && previous.size >= worth_dropping)
        advise(segments_[previous.index], previous, MADV_DONTNEED);
}

std::byte* Store::grow(const Segment& segment) {
    // A full disk may pass, but asking at every call would slow the program down.
    constexpr uint32_t retry_interval = 4096;
    if (const uint32_t failures = load(failed_growths_);
        failures % retry_interval != 0 && !std::has_single_bit(failures)) {
        fetch_add(failed_growths_, 1);
        return nullptr;
    }

    const auto whole = [&] { return load(half_reserved_) ? nullptr : load(segments_[segment.index]); };
    const kernel::SignalsBlocked while_growing;
    // One thread grows the file at a time. It may be adding an earlier segment, so the others look again afterwards.
    for (uint32_t turn = 0; (turn = load(growing_)) % 2 != 0 || !replace_if(growing_, turn, turn + 1);)
        if (whole() || (turn % 2 != 0 && !kernel::await_change(growing_, turn)))
            return whole();
    if (!whole())
        grow_once(segment);
    store(failed_growths_, whole() ? 0 : load(failed_growths_) + 1);
    refine_clock();
    fetch_add(growing_, 1);
    if (kernel::may_call(SYS_futex))
        kernel::announce_change(growing_);
    return whole();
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
        auto& slot = *reinterpret_cast<uint64_t*>(memory + (offset - segment.start));
        const bool fits = end <= segment.end();
        const bool claimed = replace_if(slot, 0, std::bit_cast<uint64_t>(fits ? wanted : padding));
        replace_if(header().used, offset, offset_after(offset, std::bit_cast<Tag>(load(slot))));
        if (claimed && fits) {
            prefetch_what_follows(&slot + 1 + words);
            return &slot + 1;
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

bool Store::has_budget_for_files() {
    if (budget.allows(Detail::files)) [[likely]]
        return true;
    note(budget.lacks_addresses_for(Detail::files) ? address_budget_spent : budget_spent);
    return false;
}

void Store::grow_ahead() {
    if (spilling_)
        return;
    const Segment current = Segment::holding(load(header().used));
    for (const Segment& segment : {current, Segment::holding(current.end())})
        if (segment.size <= Segment::smallest)
            grow(segment);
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

void Store::refine_clock() const {
    if (!kernel::may_call(SYS_clock_gettime))
        return;
    header().ns_per_tick = measure_ns_per_tick(origin_, shortest_clock_baseline_ns);
}

} // namespace iogauge::recording
