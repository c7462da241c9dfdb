#include "core/recording/budget.hpp"

#include "core/base/kernel.hpp"
#include "core/base/memory_limits.hpp"

#include <algorithm>
#include <alloca.h>
#include <bit>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace iogauge::recording {
namespace {

constexpr size_t file_size = 4096;
constexpr int pid_shift = 40;

// A process that stays below this never writes to the budget's file, and nothing is lost if it is killed.
constexpr uint64_t free_working_bytes = uint64_t{128} << 10;

uint64_t with_pid(int pid, uint64_t value) {
    return static_cast<uint64_t>(pid) << pid_shift | value;
}

int pid_in(uint64_t word) {
    return static_cast<int>(word >> pid_shift);
}

uint64_t value_in(uint64_t word) {
    return word % (uint64_t{1} << pid_shift);
}

uint64_t part_for(Detail detail, uint64_t limit) {
    return limit - limit / (detail == Detail::trace ? 4 : 8);
}

// The count stops at 0. Several launchers may give back the same bytes, or bytes that were taken from a budget that has
// since been removed.
void subtract(uint64_t& count, uint64_t amount) {
    for (uint64_t old = load(count); !replace_if(count, old, old - std::min(old, amount));)
        old = load(count);
}

// Whether the user has removed all files of an earlier job but the budget's own. In tmpfs a directory's size tells how
// many entries it has.
bool is_left_alone(const char* path) {
    constexpr off_t with_one_entry = 60;
    const size_t length = std::string_view(path).rfind('/') + 1;
    auto* const folder = static_cast<char*>(alloca(length + 1));
    *std::copy_n(path, length, folder) = '\0';
    struct stat file {};
    struct stat directory {};
    kernel::call(SYS_newfstatat, AT_FDCWD, path, &file, 0);
    kernel::call(SYS_newfstatat, AT_FDCWD, folder, &directory, 0);
    return file.st_nlink == 1 && directory.st_size == with_one_entry;
}

bool give_size(long fd) {
    if (kernel::call(SYS_lseek, fd, 0, SEEK_END) >= static_cast<long>(file_size))
        return true;
    rlimit limit{}; // going past it would raise SIGXFSZ
    kernel::call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
    kernel::call(SYS_fchmod, fd, 0600); // whatever the program's umask
    const long result = limit.rlim_cur < file_size ? -EFBIG : kernel::call(SYS_fallocate, fd, 0, 0, file_size);
    return result == 0 || (result == -EOPNOTSUPP && kernel::call(SYS_ftruncate, fd, file_size) == 0);
}

} // namespace

bool Budget::open(const char* path, uint64_t limit) {
    const long fd = kernel::call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return false;
    if (give_size(fd))
        shared_ = reinterpret_cast<SharedBudget*>(kernel::map(file_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    kernel::call(SYS_close, fd);
    if (!shared_)
        return false;
    if (load(shared_->default_limit) == 0) {
        shared_->is_in_memory = size_of_memory_file_system(path).has_value();
        if (replace_if(shared_->default_limit, 0, std::max<uint64_t>(default_memory_budget(path), 1)))
            fetch_add(shared_->used, file_size);
    }
    limit_ = limit != 0 ? limit : load(shared_->default_limit);
    if (is_in_memory() && load(shared_->used) > limit_ / 8 && is_left_alone(path)) {
        store(shared_->default_limit, std::max<uint64_t>(default_memory_budget(path), 1));
        store(shared_->used, file_size);
        store(shared_->first_pid, 0);
        std::ranges::fill(shared_->holders, 0);
        limit_ = limit != 0 ? limit : load(shared_->default_limit);
    }
    return true;
}

void Budget::close() {
    if (shared_) {
        set_running(false, 0);
        kernel::unmap(shared_, file_size);
    }
    *this = {};
}

void Budget::begin(int pid) {
    pid_ = pid;
    on_block = [](MemoryAccount& account, size_t bytes) { static_cast<Budget&>(account).add_block(bytes); };
    working_ = unlisted_holder_ = 0;
    holder_ = nullptr;
    has_ended_ = false;
}

void Budget::await_compaction() {
    if (!shared_ || load(shared_->has_compactor) == 0)
        return;
    constexpr uint64_t programs_between_compactions = 1024;
    if ((fetch_add(shared_->programs_started, 1) + 1) % programs_between_compactions == 0)
        ask_for_compaction();
    // Short processes can come faster than they are compacted. If the compactor does not answer, nobody waits again.
    const uint32_t done = load(shared_->compactions_done);
    if (load(shared_->since_compaction) > limit_ / 4 && kernel::may_call(SYS_futex)) {
        ask_for_compaction();
        if (!kernel::await_change(shared_->compactions_done, done))
            store(shared_->has_compactor, 0);
    }
}

void Budget::set_running(bool is_running, uint64_t stored_bytes) {
    if (exchange(has_ended_, !is_running) == !is_running)
        return;
    publish_working();
    if (!is_running)
        note_compactable(stored_bytes);
}

bool Budget::take_addresses(uint64_t bytes) {
    address_limit_ = std::max<uint64_t>(address_space_budget(), 1);
    largest_block = std::min(address_limit_, shared_ ? limit_ : UINT64_MAX) / 32;
    if (fetch_add(mapped_, bytes) + bytes <= address_limit_)
        return true;
    return_addresses(bytes);
    return false;
}

bool Budget::take_stored(uint64_t bytes, bool is_needed) {
    constexpr uint64_t kept_for_overflow = uint64_t{16} << 10; // the file of the processes that come too late
    if (fetch_add(shared_->used, bytes) + bytes + kept_for_overflow <= limit_ || is_needed) {
        note_compactable(bytes);
        return true;
    }
    return_stored(bytes);
    note_shortage();
    return false;
}

void Budget::return_stored(uint64_t bytes) {
    subtract(shared_->used, bytes);
}

bool Budget::take_working(int64_t bytes) {
    fetch_add(working_, bytes);
    publish_working();
    if (bytes <= 0 || !holder_ || load(shared_->used) <= limit_)
        return true;
    take_working(-bytes);
    note_shortage();
    return false;
}

// The arena is never refused, since exact totals depend on it. It stays small because `allows` is asked first.
void Budget::add_block(size_t bytes) {
    // Every process needs the first block, so that one is granted without asking the kernel for the process's limits.
    if (load(working_) + bytes <= free_working_bytes || !take_addresses(bytes))
        fetch_add(mapped_, bytes);
    fetch_add(working_, bytes);
    publish_working();
}

void Budget::publish_working() {
    while (shared_ && pid_ > 0) { // a sandbox may keep a process from knowing its id
        const uint64_t working = load(has_ended_) ? 0 : load(working_);
        const uint64_t kib = (std::max(working, free_working_bytes) - free_working_bytes) / 1024;
        uint64_t* holder = load(holder_);
        const uint64_t old = holder ? load(*holder) : 0;
        if (old != 0 && pid_in(old) == pid_) {
            if (!replace_if(*holder, old, kib != 0 ? with_pid(pid_, kib) : 0))
                continue;
            fetch_add(shared_->used, (kib - value_in(old)) * 1024);
            return;
        }
        if (kib == 0)
            return;
        // The process has no entry yet, or one in another pid namespace has taken it for dead.
        const auto free = std::ranges::find_if(
            shared_->holders, [&](uint64_t& entry) { return replace_if(entry, 0, with_pid(pid_, 0)); });
        if (free == std::end(shared_->holders))
            replace_if(unlisted_holder_, 0, with_pid(pid_, 0));
        replace_if(holder_, holder, free != std::end(shared_->holders) ? free : &unlisted_holder_);
    }
}

bool Budget::lacks_addresses_for(Detail detail) const {
    return address_limit_ != 0 && load(mapped_) > part_for(detail, address_limit_);
}

bool Budget::allows(Detail detail) {
    if (lacks_addresses_for(detail))
        return false;
    // A trace on disk leaves memory as it is written.
    if (!shared_ || (detail == Detail::trace && !is_in_memory()) || load(shared_->used) <= part_for(detail, limit_))
        return true;
    note_shortage();
    return load(shared_->used) <= part_for(detail, limit_);
}

uint64_t Budget::next_image(int pid) const {
    const uint64_t entry = shared_ ? load(shared_->next_images[pid % std::size(shared_->next_images)]) : 0;
    return pid_in(entry) == pid ? value_in(entry) : 0;
}

void Budget::note_image(int pid, uint64_t image) {
    if (shared_ && image == 0 && load(shared_->first_pid) == 0)
        store(shared_->first_pid, pid);
    // Only long chains of execs are noted. The short chains of ordinary processes would keep overwriting their entries.
    constexpr uint64_t longest_ordinary_chain = 4;
    if (shared_ && image >= longest_ordinary_chain)
        store(shared_->next_images[pid % std::size(shared_->next_images)], with_pid(pid, image + 1));
}

void Budget::reclaim() {
    for (uint64_t& holder : shared_->holders)
        if (const uint64_t entry = load(holder);
            entry != 0 && kernel::call(SYS_kill, pid_in(entry), 0) == -ESRCH && replace_if(holder, entry, 0))
            return_stored(value_in(entry) * 1024);
}

void Budget::ask_for_compaction() {
    fetch_add(shared_->compactions_asked, 1);
    if (kernel::may_call(SYS_futex))
        kernel::announce_change(shared_->compactions_asked);
}

void Budget::note_compacted(uint64_t bytes) {
    subtract(shared_->since_compaction, bytes);
    store(shared_->has_compactor, 1);
    fetch_add(shared_->compactions_done, 1);
    kernel::announce_change(shared_->compactions_done);
    if (load(shared_->since_compaction) > limit_ / 8)
        ask_for_compaction();
}

void Budget::note_compactable(uint64_t bytes) {
    if (bytes == 0 || load(shared_->has_compactor) == 0)
        return;
    if (const uint64_t before = fetch_add(shared_->since_compaction, bytes);
        before <= limit_ / 8 && before + bytes > limit_ / 8)
        ask_for_compaction();
}

// Once the budget is spent, every call of the program may come here. So only the 1st, 2nd, 4th and so on do any work.
void Budget::note_shortage() {
    if (!std::has_single_bit(fetch_add(shortages_, 1) + 1))
        return;
    reclaim();
    if (load(shared_->has_compactor) != 0)
        ask_for_compaction();
}

} // namespace iogauge::recording
