// Mapping a store's segments, and growing it within the job's budget.
#include "core/recording/account.hpp"
#include "core/recording/segments.hpp"
#include "core/recording/store.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace iogauge::recording {
namespace {

// MADV_POPULATE_WRITE, which older headers lack. It reserves blocks, and fails where a store would raise SIGBUS.
constexpr int populate_write = 23;

// Segments may be smaller than a page.
uint64_t page_offset(const Segment& segment) {
    return segment.start % arch::largest_page;
}

// Growing a file past the limit would raise SIGXFSZ.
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

// Linux can since 5.14. Emulators accept any advice and ignore it, so advice that does not exist must be refused.
bool can_populate() {
    constexpr int made_up = 9999;
    static constinit bool is_known_to = false;
    return is_known_to || (is_known_to = kernel::call(SYS_madvise, nullptr, 0, populate_write) == 0 &&
                                         kernel::call(SYS_madvise, nullptr, 0, made_up) != 0);
}

bool advise(std::byte* memory, const Segment& segment, int advice) {
    return kernel::call(SYS_madvise, memory - page_offset(segment), page_offset(segment) + segment.size, advice) == 0;
}

} // namespace

uint64_t first_bytes() {
    return can_populate() ? first_half.size : Segment::smallest;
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

// Grows the file without opening it, because another thread could dup2 one of the program's own files over the
// descriptor. Returns EINVAL where that cannot be done, as before Linux 5.14.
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
    } else if (account_ && !is_in_memory()) {
        account_->own_storage_bytes += is_half ? first_half.size : segment.size;
    }
}

void Store::add_segment(const Segment& segment) {
    if (extend_mapping(segment) == EINVAL)
        map_segment(segment, open_existing);
    // A trace's written pages need not stay in memory. Any counters among them are faulted in again at their next use.
    const Segment previous = Segment::holding(segment.start - 1);
    constexpr uint64_t worth_dropping = uint64_t{256} << 10;
    if (path_[0] != '\0' && !is_in_memory() && load(header().trace_bytes) != 0 && previous.size >= worth_dropping)
        advise(segments_[previous.index], previous, MADV_DONTNEED);
}

std::byte* Store::grow(const Segment& segment) {
    // A full disk may get space again, but trying at every call would slow the program down.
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

bool Store::has_budget_for_files() {
    if (!budget.allows(Detail::files)) [[unlikely]] {
        note(budget.lacks_addresses_for(Detail::files) ? address_budget_spent : budget_spent);
        return false;
    }
    // If the file cannot grow, the end of its last segment is kept for the counters of folders and devices.
    constexpr uint64_t smallest_with_reserve = uint64_t{64} << 10;
    constexpr uint64_t reserved_part = 16;
    const uint64_t used = load(header().used);
    const Segment segment = Segment::holding(used);
    if (segment.size < smallest_with_reserve || segment.end() - used > segment.size / reserved_part) [[likely]]
        return true;
    const Segment next = Segment::holding(segment.end());
    if (next.index < Segment::most && (load(segments_[next.index]) || (load(segments_[segment.index]) && grow(next))))
        return true;
    note(why_full_);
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

} // namespace iogauge::recording
