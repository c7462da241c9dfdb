#include "command/load/kernel_check.hpp"

#include "command/analysis/human.hpp"
#include "command/load/resource_use.hpp"
#include "core/base/text.hpp"

#include <fmt/format.h>
#include <unordered_map>

namespace iogauge::analysis {
namespace {

using recording::Ending;
using recording::ProcessAccount;
using Bytes = ByDirection<int64_t>;

// The kernel reads an executable's headers. The loader reads 832 bytes of each library, and more of some.
constexpr int64_t most_for_an_exec = 4096;
constexpr int64_t most_for_a_library = 1536;

// Numbers from a damaged file must not overflow a sum.
int64_t bounded(auto number) {
    constexpr int64_t most = int64_t{1} << 52;
    return std::clamp(static_cast<int64_t>(number), -most, most);
}

// What one process's last reading of the kernel's account says.
struct Balance {
    Bytes total{};       // what the process added to the account of whoever waited for it, as far as is known
    Bytes unexplained{}; // of `total`, after the children that are in it have been taken off
    Ticks read_at = 0;   // 0 if it has no reading that could hold a child
    bool is_final = false;
    int64_t loading = 0;                       // the most of `unexplained[reading]` that loading can have taken
    int64_t unread_loading = 0;                // the same for what came after its last reading
    bool holds_unmeasured = false;             // A program that was not measured ran within this reading.
    ProcessNode* holder = nullptr;             // the process whose reading holds this one
    std::vector<const ProcessNode*> unchecked; // the processes in this reading that took no last one of their own
    Bytes before_measuring{};                  // what a top process had moved before its first measured program
};

Balance balance_of_launcher(const ProcessNode& node) {
    Balance balance;
    balance.is_final = node.launcher_account.known != 0 && (node.first().notes & recording::outlived) == 0;
    balance.read_at = balance.is_final ? node.first().end_ticks : 0;
    for (const Direction direction : directions) {
        balance.total[direction] = bounded(node.launcher_account.bytes[direction]);
        const uint64_t spilled =
            node.programs.front().explained[direction] - (direction == writing ? node.first().own_bytes_written : 0);
        balance.unexplained[direction] = balance.total[direction] - bounded(spilled);
    }
    balance.holds_unmeasured = node.unmeasured_ends > 0 && node.children.empty();
    return balance;
}

Balance balance_of_process(const ProcessNode& node) {
    Balance balance;
    Bytes explained{};
    for (const auto& [header, account, own, threads] : node.programs) {
        const bool has_start = (account.flags & ProcessAccount::has_start) != 0;
        const bool has_end = (account.flags & ProcessAccount::has_end) != 0 && header->ending != Ending::unknown;
        const auto take_reading = [&](const Bytes& unexplained) {
            for (const Direction direction : directions)
                balance.unexplained[direction] = bounded(unexplained[direction]) - explained[direction];
            balance.loading += std::exchange(balance.unread_loading, 0);
        };
        const int64_t first_objects = bounded(account.objects_at_start % INT32_MAX);
        if ((header->traits & recording::began_by_fork) == 0) {
            const int64_t most = most_for_an_exec + most_for_a_library * first_objects;
            const int64_t before = balance.unexplained[reading];
            if (has_start)
                take_reading(account.unexplained_at_start);
            // The rest of what came before the start is another program's, such as a static one that called exec.
            (has_start ? balance.loading : balance.unread_loading) +=
                has_start ? std::clamp<int64_t>(balance.unexplained[reading] - before, 0, most) : most;
        }
        if (has_start && header == &node.first() && node.is_top()) {
            balance.before_measuring = {std::max<int64_t>(balance.unexplained[reading] - balance.loading, 0),
                                        balance.unexplained[writing]};
            for (const Direction direction : directions) {
                balance.unexplained[direction] -= balance.before_measuring[direction];
                explained[direction] += balance.before_measuring[direction];
            }
        }
        // A library that fails to load has been read too.
        balance.unread_loading +=
            most_for_a_library * std::max(bounded(header->loaded_objects % INT32_MAX) - first_objects,
                                          bounded(account.library_opens % INT32_MAX));
        // Before version 3, libraries that were opened later were counted only at a normal exit.
        constexpr int64_t uncounted_libraries = 256;
        if (header->version < 3 && header->ending != Ending::exited && header->ending != Ending::exec)
            balance.unread_loading += most_for_a_library * uncounted_libraries;
        if (has_end) {
            take_reading(account.unexplained_at_end);
            balance.read_at = header->end_ticks;
        }
        balance.is_final = has_end && header->ending != Ending::exec;
        for (const Direction direction : directions)
            explained[direction] += bounded(own[direction]);
    }
    for (const Direction direction : directions)
        balance.total[direction] =
            balance.unexplained[direction] + explained[direction] - balance.before_measuring[direction];
    balance.holds_unmeasured = balance.is_final && std::min(node.unmeasured_programs, node.unmeasured_ends) > 0;
    return balance;
}

bool reaps_automatically(const ProcessNode& node) {
    return std::ranges::any_of(node.programs, [](const ProgramRun& run) {
        return (run.account.flags & ProcessAccount::reaps_automatically) != 0;
    });
}

bool has_waited_for_orphans(const ProcessNode& node) {
    return node.is_launcher() && !node.has(ProcessAccount::left_children);
}

// libc asks the kernel for the number of processors and the like by reading small files, which some programs do
// regularly.
uint64_t read_regularly(const ProcessNode& node) {
    constexpr double bytes_per_second = 1024;
    const double seconds =
        static_cast<double>(excess(node.end(), node.first().start_ticks)) * node.first().ns_per_tick / ns_per_second;
    constexpr double most = 1 << 30;
    return seconds > 0 ? static_cast<uint64_t>(std::min(seconds * bytes_per_second, most)) : 0;
}

class KernelCheck {
public:
    KernelCheck(Job& job, const ProcessTree& tree) : job_(job), nodes_(tree.all()) {
        for (const ProcessNode* node : nodes_)
            balances_[node] = node->is_launcher() ? balance_of_launcher(*node) : balance_of_process(*node);
        // What is certain is taken off first, so that it cannot make a doubtful child seem to fit.
        for (ProcessNode* node : nodes_)
            if (ProcessNode* holder = certain_holder_of(*node))
                take_off(*node, *holder);
        for (ProcessNode* node : nodes_)
            if (ProcessNode* holder =
                    of(node).holder || node->is_launcher() || node->is_running ? nullptr : likely_holder_of(*node))
                take_off(*node, *holder);
    }

    void report(ByDirection<uint64_t> overflowed) {
        bool is_complete = job_.errors.empty() && job_.unbegun.empty() && !job_.is_part_of_recording && !nodes_.empty();
        Bytes kernel{};
        Bytes unseen{-bounded(overflowed[reading]), -bounded(overflowed[writing])};
        int64_t loading = 0;
        std::vector<const ProcessNode*> roots;
        // A launcher that still runs has yet to read the account of all that it waits for.
        const bool is_early = std::ranges::any_of(
            nodes_, [](const ProcessNode* node) { return node->is_launcher() && node->is_running; });
        for (const ProcessNode* node : nodes_) {
            const Balance& balance = of(node);
            is_complete &= balance.is_final || balance.holder;
            if (!is_early && !job_.is_part_of_recording && job_.spilled_processes == 0)
                job_.unaccounted_programs += unaccounted_programs_of(*node);
            job_.unchecked_processes += !is_early && is_unchecked(*node) ? 1 : 0;
            for (const Direction direction : directions) {
                unseen[direction] = bounded(unseen[direction] + balance.unexplained[direction]);
                kernel[direction] = bounded(kernel[direction] + (balance.holder ? 0 : balance.total[direction]));
            }
            loading += std::clamp<int64_t>(balance.unexplained[reading], 0, balance.loading);
            if (!balance.holder)
                roots.push_back(node);
            // The bytes of programs that had no file of their own cannot be taken off their parents' accounts.
            if (job_.spilled_processes == 0 && !job_.is_part_of_recording)
                report_process(*node);
        }
        report_small_amounts();
        is_complete &= job_.unaccounted_programs == 0;
        add_resource_use(job_, nodes_, is_complete ? roots : std::vector<const ProcessNode*>{});
        if (!is_complete)
            return;
        constexpr int64_t for_a_program_without_a_file = 16'384;
        loading += for_a_program_without_a_file * bounded(job_.spilled_processes % INT32_MAX);
        const auto count = [](int64_t bytes) { return static_cast<uint64_t>(std::max<int64_t>(bytes, 0)); };
        job_.unseen = {{count(kernel[reading]), count(kernel[writing])},
                       {count(unseen[reading]), count(unseen[writing])},
                       count(std::min(loading, unseen[reading]))};
        const ByDirection<uint64_t> beyond_loading{count(unseen[reading] - loading), count(unseen[writing])};
        // A call that another thread was just finishing can look unexplained, and is then missing from the parent.
        if (beyond_loading[reading] + beyond_loading[writing] == 0)
            job_.bypasses.clear();
        if (job_.spilled_processes != 0 &&
            beyond_loading[reading] + beyond_loading[writing] > for_a_program_without_a_file)
            job_.bypasses.push_back({.bytes = beyond_loading});
        std::ranges::stable_sort(job_.bypasses, std::greater{},
                                 [](const Bypass& one) { return one.bytes[reading] + one.bytes[writing]; });
    }

private:
    Balance& of(const ProcessNode* node) { return balances_.at(node); }

    [[nodiscard]] bool was_read_after(const ProcessNode& holder, const ProcessNode& node) {
        const Ticks last_seen =
            node.seen_end ? node.seen_end->ticks : std::max(node.last().start_ticks, node.last().end_ticks);
        return of(&holder).read_at >= last_seen;
    }

    ProcessNode* certain_holder_of(ProcessNode& node) {
        if (node.waiter)
            return was_read_after(*node.waiter, node) ? node.waiter : nullptr;
        ProcessNode* parent = node.parent;
        const bool waited_for_all = parent && of(parent).is_final && !parent->is_launcher() &&
                                    !parent->has(ProcessAccount::left_children) && !reaps_automatically(*parent);
        return waited_for_all && was_read_after(*parent, node) ? parent : nullptr;
    }

    [[nodiscard]] bool fits(const ProcessNode& node, const ProcessNode& holder) {
        const auto in = [&](Direction direction) {
            return of(&node).total[direction] <= of(&holder).unexplained[direction];
        };
        return was_read_after(holder, node) && in(reading) && in(writing);
    }

    // Goes up from the process that did wait for it, or else could have, to the first whose reading has space for it.
    ProcessNode* likely_holder_of(ProcessNode& node) {
        const auto above = [](const ProcessNode& one) { return one.waiter ? one.waiter : one.parent; };
        bool is_orphan = false;
        const ProcessNode* top = &node;
        constexpr int most_steps = 4096;
        for (int step = 0; above(*top) && step < most_steps; ++step) {
            ProcessNode* next = above(*top);
            if (!top->waiter && !is_orphan && reaps_automatically(*next))
                return next->unmeasured_ends != 0 && fits(node, *next) ? next : nullptr;
            // A launcher takes in orphans. Any other process holds only what its children have waited for.
            if ((!is_orphan || has_waited_for_orphans(*next)) && fits(node, *next))
                return next;
            is_orphan |= of(next).is_final;
            top = next;
        }
        for (ProcessNode* candidate : top->possible_ancestors) {
            // One that became an unmeasured program has no reading of its own from afterwards.
            for (int step = 0; candidate && !of(candidate).is_final && step < most_steps; ++step)
                candidate = above(*candidate);
            if (candidate && candidate != &node && (!is_orphan || has_waited_for_orphans(*candidate)) &&
                fits(node, *candidate))
                return candidate;
        }
        return nullptr;
    }

    void take_off(ProcessNode& node, ProcessNode& holder) {
        Balance& child = of(&node);
        Balance& parent = of(&holder);
        child.holder = &holder;
        for (const Direction direction : directions)
            parent.unexplained[direction] = bounded(parent.unexplained[direction] - child.total[direction]);
        parent.loading += child.unread_loading;
        if (!child.is_final)
            parent.unchecked.push_back(&node);
        parent.holds_unmeasured |= !child.is_final && (node.became_unmeasured() || node.unmeasured_programs > 0);
    }

    // Programs that left no record, and that no reading of the kernel's account is known to hold.
    uint64_t unaccounted_programs_of(const ProcessNode& node) {
        if (node.is_running)
            return 0;
        if (node.is_launcher())
            return node.has(ProcessAccount::left_children) && node.children.empty() ? 1 : 0;
        const Balance& balance = of(&node);
        const int64_t started = std::max<int64_t>(node.unmeasured_programs, 0);
        if (!balance.is_final && !balance.holder)
            return started + (node.became_unmeasured() ? 1 : 0);
        if (reaps_automatically(node))
            return started;
        const ProcessNode* top = &node;
        for (size_t step = 0; of(top).holder && started != 0 && step < nodes_.size(); ++step)
            top = of(top).holder;
        const bool may_have_left_them = node.has(ProcessAccount::left_children) || !balance.is_final;
        return may_have_left_them && !has_waited_for_orphans(*top)
                   ? std::max<int64_t>(started - node.unmeasured_ends, 0)
                   : 0;
    }

    bool is_unchecked(const ProcessNode& node) {
        return !of(&node).is_final && !of(&node).holder && !node.is_running && !node.became_unmeasured() && node.row &&
               node.last().source == recording::Source::replacement && node.last().version >= 3 &&
               !job_.is_part_of_recording && job_.processes[*node.row].fate != Fate::collected_early;
    }

    // What is tolerated in one process must not hide much in many.
    void report_small_amounts() {
        constexpr uint64_t for_the_job = 65'536;
        constexpr uint64_t for_a_process = 512;
        if (job_.bypasses.empty() &&
            small_amounts_[reading] + small_amounts_[writing] > for_the_job + for_a_process * nodes_.size())
            job_.bypasses.push_back({.bytes = small_amounts_});
    }

    Bypass bypass_of(const ProcessNode& node, ByDirection<uint64_t> bytes) {
        const Balance& balance = of(&node);
        const auto by = [&](const ProcessNode& mover, Bypass::OrBy or_by) {
            return Bypass{mover.is_launcher() ? 0 : mover.first().pid, std::string(text_of(mover.last().program)),
                          bytes, or_by};
        };
        const auto is_go = [](const ProcessNode* child) { return recording::is_wrapped_go(child->last()); };
        if (balance.unchecked.size() == 1 && !balance.holds_unmeasured &&
            (node.is_launcher() || is_go(balance.unchecked.front())))
            return by(*balance.unchecked.front(), node.is_launcher() ? Bypass::nobody : Bypass::its_waiter);
        return by(node, balance.holds_unmeasured || !balance.unchecked.empty() ? Bypass::a_child : Bypass::nobody);
    }

    void report_process(const ProcessNode& node) {
        const Balance& balance = of(&node);
        const ByDirection<uint64_t> unseen{static_cast<uint64_t>(std::max<int64_t>(balance.unexplained[reading], 0)),
                                           static_cast<uint64_t>(std::max<int64_t>(balance.unexplained[writing], 0))};
        if (node.row && balance.is_final)
            job_.processes[*node.row].unseen = unseen;
        const ByDirection<uint64_t> bytes{excess(unseen[reading], balance.loading), unseen[writing]};
        if (constexpr int64_t much = 256 << 10;
            balance.before_measuring[reading] + balance.before_measuring[writing] > much && !has_named_earlier_bytes_) {
            has_named_earlier_bytes_ = true;
            job_.remarks.push_back(fmt::format(
                "before its first measured program, process {} had read {} bytes and written {}; they are left out",
                node.first().pid, human_count(balance.before_measuring[reading]),
                human_count(balance.before_measuring[writing])));
        }
        if (node.is_launcher() && !balance.is_final)
            return;
        // libc reads a few small files by itself, names a thread by writing to /proc, and a child that fails to exec
        // says so before it has a recording.
        constexpr uint64_t small = 4096;
        ByDirection<uint64_t> expected{read_regularly(node), 128 * static_cast<uint64_t>(node.unmeasured_ends)};
        for (const ProgramRun& run : node.programs) {
            expected[reading] += run.explained[reading] / 10'000;
            expected[writing] += 16 * run.threads;
        }
        const ByDirection<uint64_t> rest{excess(bytes[reading], expected[reading]),
                                         excess(bytes[writing], expected[writing])};
        if (balance.holds_unmeasured ? bytes[reading] + bytes[writing] != 0 : rest[reading] + rest[writing] > small)
            job_.bypasses.push_back(bypass_of(node, bytes));
        else
            for (const Direction direction : directions)
                small_amounts_[direction] += rest[direction];
    }

    Job& job_;
    const std::vector<ProcessNode*>& nodes_;
    std::unordered_map<const ProcessNode*, Balance> balances_;
    ByDirection<uint64_t> small_amounts_{};
    bool has_named_earlier_bytes_ = false;
};

} // namespace

void check_against_kernel(Job& job, const ProcessTree& tree, ByDirection<uint64_t> overflowed) {
    KernelCheck(job, tree).report(overflowed);
}

} // namespace iogauge::analysis
