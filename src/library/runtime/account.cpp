#include "library/runtime/account.hpp"

#include "core/base/memory_map.hpp"
#include "core/base/signal_action.hpp"
#include "core/base/text.hpp"
#include "library/runtime/monitor.hpp"
#include "library/runtime/requests.hpp"
#include "library/runtime/uring/rings.hpp"

namespace iogauge::runtime {
namespace {

using recording::ProcessAccount;
using recording::Usage;

Usage usage_of(int who) {
    rusage usage{};
    return kernel::may_call(SYS_getrusage) && kernel::call(SYS_getrusage, who, &usage) == 0 ? Usage::of(usage)
                                                                                            : Usage{};
}

ByDirection<uint64_t> explained_bytes() {
    const Process& process = monitor.process;
    ByDirection<uint64_t> bytes{load(kernel::own_bytes_read), load(process.store.header().own_bytes_written)};
    const auto add = [&](const Totals& totals) {
        for (const Direction direction : directions)
            bytes[direction] += recording::accounted_bytes(totals, direction, !monitor.stdio_unhooked);
    };
    add(process.store.shared_totals());
    for (const Thread* thread = process.threads.first(); thread; thread = thread->next)
        for (const Thread* counters : {thread, static_cast<const Thread*>(thread->library_counters)})
            if (counters)
                add(*counters->totals);
    return bytes;
}

// ProcFile would cost a mapping and a page fault, and every process comes here twice.
std::optional<ByDirection<uint64_t>> read_kernel_account() {
    const long fd = may_read_proc() ? kernel::call(SYS_openat, AT_FDCWD, "/proc/self/io", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return std::nullopt;
    char text[64] = {};
    const long size = kernel::call(SYS_read, fd, text, sizeof text);
    kernel::call(SYS_close, fd);
    kernel::count_own_read(size);
    std::string_view rest(text, std::max(size, 0L));
    ByDirection<uint64_t> account{};
    for (const Direction direction : directions) {
        std::string_view line = take_line(rest);
        const auto bytes =
            consume(line, direction == reading ? "rchar: " : "wchar: ") ? parse_count(line) : std::nullopt;
        if (!bytes)
            return std::nullopt;
        account[direction] = *bytes;
    }
    account[reading] += size; // The kernel adds this read once it has returned.
    return account;
}

bool read_unexplained(ByDirection<int64_t>& unexplained) {
    const auto account = read_kernel_account();
    if (!account)
        return false;
    // The counters are read after the account, so that another thread's call does not look unexplained.
    const ByDirection<uint64_t> explained = explained_bytes();
    for (const Direction direction : directions)
        unexplained[direction] = static_cast<int64_t>((*account)[direction] - explained[direction]);
    return true;
}

// The list of mappings is too slow to read in every short process.
bool may_have_unknown_rings(const Process& process) {
    constexpr Ticks long_lived = 20 * arch::ticks_in_about_a_millisecond;
    return process.open_files.has_unused_files() || now() - process.store.header().start_ticks >= long_lived;
}

void take_usage(ProcessAccount& account) {
    account.with_children = account.own = own_usage();
    account.with_children.add(usage_of_children());
    if (account.own.peak_memory <= account.inherited_peak)
        account.own.peak_memory =
            may_read_proc() ? ProcFile(ProcFile::own_process, "status").number("VmHWM").value_or(0) * 1024 : 0;
}

} // namespace

Usage own_usage() {
    return usage_of(RUSAGE_SELF);
}

Usage usage_of_children() {
    return usage_of(RUSAGE_CHILDREN);
}

void begin_account(bool began_by_fork, const Usage& before) {
    recording::Store& store = monitor.process.store;
    ProcessAccount* account = store.account();
    if (!account)
        return;
    account->objects_at_start = store.header().loaded_objects =
        began_by_fork ? monitor.loaded_objects : objects_loaded();
    if (!store.budget.is_in_memory())
        account->own_storage_bytes = own_usage().storage_bytes[writing] - before.storage_bytes[writing];
    if (began_by_fork) {
        account->flags |= ProcessAccount::has_start;
    } else {
        account->inherited_peak = before.peak_memory;
        if (read_unexplained(account->unexplained_at_start))
            account->flags |= ProcessAccount::has_start;
    }
    account->own_bytes_read = load(kernel::own_bytes_read);
}

bool has_moved_bytes() {
    const kernel::SignalsBlocked blocked;
    const uint64_t own_before = load(kernel::own_bytes_read);
    const auto account = read_kernel_account();
    return account && (*account)[reading] + (*account)[writing] > load(kernel::own_bytes_read) - own_before;
}

void look_for_rings() {
    if (!may_read_proc())
        return;
    const Process& process = monitor.process;
    const ProcFile maps(ProcFile::own_process, "maps");
    for (std::string_view rest = maps.text(); const auto region = take_region(rest);) {
        if (region->name == "/[aio] (deleted)" && !process.sees_libaio)
            process.store.note(recording::aio_unseen);
        if (region->name == "anon_inode:[io_uring]")
            uring::note_if_unknown_ring(process, region->start);
    }
}

void count_library_open() {
    if (const recording::Store* store = own_store(); store && store->account())
        fetch_add(store->account()->library_opens, 1);
}

void end_account(recording::Ending ending) {
    Process& process = monitor.process;
    ProcessAccount* account = process.store.account();
    if (!account)
        return;
    const kernel::SignalsBlocked blocked;
    account->flags &= ~(ProcessAccount::left_children | ProcessAccount::has_end);
    process.open_files.verify_all();
    // An exec may fail, and the other threads that then go on must not have met a descriptor of the library's.
    if (ending == recording::Ending::exec && !process.inspector().may_open_files())
        return;
    if (may_read_proc())
        process.devices.store_mounts(process);
    if (may_have_unknown_rings(process))
        look_for_rings();
    if (has_uncollected_results(process))
        process.store.note(recording::aio_unseen);
    take_usage(*account);

    // This fails at once if there is no child, and takes none away if there is.
    siginfo_t child{};
    const bool has_children =
        !kernel::may_call(SYS_waitid) ||
        kernel::call(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT, nullptr) != -ECHILD;
    note_child_disposition();
    if (has_children)
        account->flags |= ProcessAccount::left_children;
    if (read_unexplained(account->unexplained_at_end))
        account->flags |= ProcessAccount::has_end;
    account->own_bytes_read = load(kernel::own_bytes_read);
}

void note_child_disposition() {
    ProcessAccount* account = monitor.process.store.account();
    const SignalAction action = account ? SignalAction::of(SIGCHLD) : SignalAction{};
    if (action.handler == SIG_IGN || (action.flags & SA_NOCLDWAIT) != 0)
        set_bits(account->flags, ProcessAccount::reaps_automatically);
}

void count_started_program(int change) {
    if (ProcessAccount* account = monitor.process.store.account())
        fetch_add(account->programs_started, change);
    note_child_disposition();
}

} // namespace iogauge::runtime
