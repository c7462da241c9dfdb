// The fast path on x86-64: when to patch, and when to take all patches out again.
#include "trap/arch_registers.hpp"
#include "trap/patch/call_buffers.hpp"
#include "trap/patch/disturbances.hpp"
#include "trap/patch/patched_code.hpp"
#include "trap/tracee.hpp"

#include <filesystem>
#include <fmt/format.h>
#include <sched.h>
#include <set>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unordered_map>

namespace iogauge::trap {
namespace {

using arch::Registers;
using runtime::SystemCall;

// Older headers lack these.
constexpr long clone3_call = 435;
constexpr uint64_t has_fsgsbase = 2;
constexpr uint64_t map_fixed_noreplace = 0x100000;

// A patch costs about as much as this many traps, and most sites of a short program trap less often.
constexpr uint64_t traps_before_patch = 8;

// Both sides of a clone still have its registers at their next stop. But clone3's arguments are in the parent's
// memory, which a child that shares it may find changed.
uint64_t clone_flags(int tid, const user_regs_struct& registers) {
    switch (registers.orig_rax) {
    case SYS_fork:
        return 0;
    case SYS_vfork:
        return CLONE_VM | CLONE_VFORK;
    case SYS_clone:
        return registers.rdi;
    case clone3_call:
        return read_value<uint64_t>(tid, registers.rdi).value_or(CLONE_VM);
    default:
        return CLONE_VM;
    }
}

bool shares_memory_with_other_process(uint64_t flags) {
    return (flags & (CLONE_VM | CLONE_THREAD)) == CLONE_VM;
}

// A filter of the program's own could kill it for a borrowed call. The shared memory must not bring it near a limit.
bool can_take_shared_memory(int tid) {
    const ProcFile status(tid, "status");
    const auto own_filters = ProcFile(ProcFile::own_process, "status").number("Seccomp_filters");
    std::error_code error;
    rlimit addresses{};
    return own_filters && status.number("Seccomp_filters") == *own_filters + 1 && status.number("VmLck") == 0 &&
           prlimit(tid, RLIMIT_AS, nullptr, &addresses) == 0 && addresses.rlim_cur / 20 > sizeof(SharedCalls) &&
           std::filesystem::read_symlink(fmt::format("/proc/{}/ns/ipc", tid), error) ==
               std::filesystem::read_symlink("/proc/self/ns/ipc", error);
}

class Patcher final : public FastPath {
public:
    Patcher(runtime::Process& process, PatchingState& state, bool began_by_fork)
        : process_(process), state_(state), began_by_fork_(began_by_fork) {}

    void on_first_stop(int tid) override {
        auto registers = Registers::of(tid);
        if (!registers)
            return;
        if (const ProcFile status(tid, "status"); status.number("Tgid") == tid)
            shares_memory_ |= shares_memory_with_other_process(clone_flags(tid, registers->all())) ||
                              share_memory(tid, static_cast<int>(status.number("PPid").value_or(0)));
        clear_base(tid, *registers); // It would share its creator's buffer.
    }

    void on_clone(int tid) override {
        auto registers = Registers::of(tid);
        const uint64_t flags = registers ? clone_flags(tid, registers->all()) : 0;
        if (shares_memory_with_other_process(flags) && (flags & CLONE_VFORK) != 0)
            vforking_.insert(tid);
        else if (shares_memory_with_other_process(flags))
            shares_memory_ = true;
    }

    Entry on_entry(int tid, runtime::Thread& thread, const SystemCall& call, uint64_t next_instruction) override {
        const uint64_t address = next_instruction - system_call_size;
        vforking_.erase(tid);
        // The interruption may still be pending, and would cut the call short as a signal does.
        if (interrupted_.erase(tid) != 0)
            return repeat(tid);
        if (!is_patched_call(call.number) && is_disturbing(tid, call))
            if (const Entry entry = retire(tid); entry != Entry::proceeds)
                return entry;
        if (is_retired_)
            release(tid);
        if (is_retired_ || !is_patched_call(call.number))
            return Entry::proceeds;
        equip(tid, thread);
        SiteUse& use = sites_[address];
        if (++use.traps < use.next_attempt || borrowed_ || shares_memory_ || !vforking_.empty())
            return Entry::proceeds;
        constexpr uint64_t longest_pause = 1000;
        use.next_attempt = use.traps + std::min(use.traps, longest_pause);
        return advance(tid, call.number, address, use);
    }

    void end_borrowed_call(int tid, int64_t result) override {
        auto [number, address, registers] = *std::exchange(borrowed_, std::nullopt);
        prepare_to_repeat(tid, registers.all());
        registers.give_to(tid);
        if (number == SYS_shmat && result < 0) {
            buffers_.reset();
            is_retired_ = true;
        } else if (number == SYS_shmat) {
            shared_address_ = result;
        } else if (number == SYS_mmap && result >= 0) {
            code_.add_page(result);
        }
        if (result >= 0 && number != SYS_shmdt)
            sites_[address].next_attempt = 0;
    }

    void on_exit(int tid) override {
        if (is_retired_ && !code_.patches().empty())
            on_interruption(tid);
    }

    std::optional<SystemCall> on_interruption(int tid) override {
        interrupted_.erase(tid);
        auto registers = code(tid).patches().empty() ? std::nullopt : Registers::of(tid);
        const Stub* stub = registers ? code_.stub_at(tid, registers->program_counter()) : nullptr;
        std::optional<SystemCall> call;
        if (CallBuffer* buffer = buffers_ ? buffers_->buffer_of(tid) : nullptr; stub) {
            const user_regs_struct& now = registers->all();
            if (stub->leave(registers->all(), buffer)) {
                call = buffers_->current_call(tid);
                call->arguments = {now.rdi, now.rsi, now.rdx, now.r10, now.r8, now.r9};
                call->outcome.result = static_cast<int64_t>(now.rax);
            }
            if (buffer)
                store(buffer->in_flight, 0);
            registers->give_to(tid);
        }
        if (is_retired_)
            release(tid);
        return call;
    }

    void trap_next_call(int tid) override {
        if (buffers_)
            buffers_->hold(tid, true);
    }

    void on_end(int tid) override {
        interrupted_.erase(tid);
        vforking_.erase(tid);
        unequipped_.erase(tid);
        if (buffers_)
            buffers_->remove_thread(tid);
    }

    size_t collect() override { return buffers_ ? buffers_->collect() : 0; }

    void before_change(const SystemCall* call) override {
        if (!buffers_)
            return;
        if (!call)
            buffers_->close_all();
        else if (call->number == SYS_close)
            buffers_->close(static_cast<int>(call->arguments[0]));
        else if (changes_sizes(call->number))
            buffers_->close_appending();
        buffers_->collect();
    }

    void after_change(const SystemCall& call) override {
        if (!buffers_ || is_retired_)
            return;
        buffers_->review();
        if (is_patched_call(call.number))
            buffers_->open(static_cast<int>(call.arguments[0]));
    }

private:
    struct SiteUse {
        uint64_t traps = 0;
        uint64_t next_attempt = traps_before_patch;
    };
    struct Borrowed {
        long number;
        uint64_t address;
        Registers registers;
    };
    static constexpr uint64_t never = UINT64_MAX;

    static bool changes_sizes(long number) { return !is_patched_call(number) && number != SYS_lseek; }

    PatchedCode& code(int tid) {
        if (std::exchange(began_by_fork_, false) && state_.has_patched)
            code_.read_inherited(tid);
        return code_;
    }

    // The address at which a forked child still has its parent's shared memory, or 0.
    uint64_t inherited_address(int tid) {
        for (const auto& [stub, is_live] : code(tid).patches())
            if (is_live && read_value<uint64_t>(tid, stub.shared_calls) == passing_mark)
                return stub.shared_calls;
        return 0;
    }

    static void clear_base(int tid, Registers& registers) {
        if (auto& base = registers.all().gs_base; base != 0 && read_value<uint64_t>(tid, base) == passing_mark) {
            base = 0;
            registers.give_to(tid);
        }
    }

    // Once the code is back, the call is made from there, since it may be the one that takes the stubs away.
    void prepare_to_repeat(int tid, user_regs_struct& registers) {
        registers.rax = std::exchange(registers.orig_rax, -1);
        registers.rip -= system_call_size;
        if (const Stub* stub = is_undone_ ? code_.stub_at(tid, registers.rip) : nullptr)
            stub->leave(registers, nullptr);
    }

    Entry repeat(int tid) {
        if (auto registers = Registers::of(tid)) {
            prepare_to_repeat(tid, registers->all());
            registers->give_to(tid);
        }
        return Entry::repeats;
    }

    // The thread is at a call's entry, so it makes the other call in its place without running any code.
    Entry borrow(int tid, const SystemCall& call, uint64_t address = 0) {
        auto registers = Registers::of(tid);
        if (!registers)
            return Entry::proceeds;
        borrowed_ = {call.number, address, *registers};
        user_regs_struct& all = registers->all();
        all.orig_rax = call.number;
        std::tie(all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9) = std::tuple_cat(call.arguments);
        registers->give_to(tid);
        return Entry::borrowed;
    }

    // Gives the thread a buffer, unless the program uses the GS base itself.
    void equip(int tid, runtime::Thread& thread) {
        if (shared_address_ == 0 || unequipped_.contains(tid))
            return;
        if (buffers_->buffer_of(tid))
            return buffers_->hold(tid, false);
        auto registers = Registers::of(tid);
        if (!registers || registers->all().gs_base != 0) {
            unequipped_.insert(tid);
        } else if (const auto offset = buffers_->add_thread(tid, thread)) {
            registers->all().gs_base = shared_address_ + *offset;
            registers->give_to(tid);
        }
    }

    void release(int tid) {
        const auto offset = buffers_ ? buffers_->offset_of(tid) : std::nullopt;
        if (auto registers = offset ? Registers::of(tid) : std::nullopt) {
            buffers_->remove_thread(tid);
            if (registers->all().gs_base == shared_address_ + *offset)
                registers->all().gs_base = 0;
            registers->give_to(tid);
        }
    }

    // Takes the next of the steps that lead to a patch. Those that need a system call take a trap each.
    Entry advance(int tid, long number, uint64_t address, SiteUse& use) {
        const bool is_patched =
            code(tid).stub_at(tid, address) || std::ranges::any_of(code_.patches(), [&](auto& patch) {
                return patch.is_live && patch.stub.site.address == address;
            });
        const auto site = is_patched ? std::nullopt : code_.plan(tid, address, number);
        if (!state_.may_read_clock || (is_patched ? buffers_ != nullptr : !site)) {
            use.next_attempt = never;
            return Entry::proceeds;
        }
        if (!buffers_) {
            buffers_ =
                can_take_shared_memory(tid) && state_.start_collecting() ? CallBuffers::create(process_) : nullptr;
            is_retired_ = !buffers_;
            const uint64_t place = inherited_address(tid);
            const uint64_t flags = place != 0 ? SHM_REMAP : 0;
            return buffers_ ? borrow(tid, {SYS_shmat, {static_cast<uint64_t>(buffers_->id()), place, flags}}, address)
                            : Entry::proceeds;
        }
        if (const auto place = code_.place_near(address)) {
            if (stop_others(tid, false)) {
                state_.has_patched = true;
                code_.apply(tid, Stub::make(*place, shared_address_, *site));
                use.next_attempt = never;
            }
            return Entry::proceeds;
        }
        constexpr uint64_t flags = MAP_PRIVATE | MAP_ANONYMOUS | map_fixed_noreplace;
        const auto page = PatchedCode::hole_near(tid, address);
        return page ? borrow(tid, {SYS_mmap, {*page, page_size, PROT_READ | PROT_EXEC, flags, UINT64_MAX, 0}}, address)
                    : Entry::proceeds;
    }

    bool stop_others(int tid, bool must) {
        if (buffers_) {
            buffers_->close_all();
            const Ticks deadline = now() + arch::ticks_in_about_a_millisecond;
            while (buffers_->has_fragile_call() && now() < deadline)
                sched_yield();
            if (!must && buffers_->has_fragile_call())
                return false;
        }
        const auto interrupted = state_.stop_other_threads(tid, must);
        if (interrupted)
            interrupted_.insert(interrupted->begin(), interrupted->end());
        return interrupted.has_value();
    }

    bool touches_own_memory(int tid, uint64_t start, uint64_t size) {
        const auto overlaps = [&](uint64_t shared) {
            return shared != 0 && (shared >= start ? shared - start < size : start - shared < sizeof(SharedCalls));
        };
        return code(tid).has_stub_in(start, size) || overlaps(shared_address_) ||
               std::ranges::any_of(code_.patches(),
                                   [&](auto& patch) { return patch.is_live && overlaps(patch.stub.shared_calls); });
    }

    bool is_disturbing(int tid, const SystemCall& call) {
        const Disturbance effect = disturbance_of(call);
        state_.may_read_clock &= !effect.may_forbid_clock;
        const auto touches_patches = [&](AddressRange range) {
            return touches_own_memory(tid, range.start, range.size) || code_.has_site_in(range.start, range.size);
        };
        if (effect.forbids_patches || std::ranges::any_of(effect.changed, touches_patches))
            return true;
        const AddressRange gone = effect.unmapped;
        if (gone.size == 0)
            return false;
        if (touches_own_memory(tid, gone.start, gone.size))
            return true;
        code_.forget_sites_in(gone.start, gone.size);
        std::erase_if(sites_, [&](const auto& site) { return site.first - gone.start < gone.size; });
        return false;
    }

    // Puts the program's code back for good, and detaches its shared memory.
    Entry retire(int tid) {
        is_retired_ = true;
        if (is_undone_ || (code(tid).patches().empty() && !buffers_))
            return Entry::proceeds;
        if (buffers_)
            buffers_->close_all();
        // A child of vfork cannot be stopped, and a stop would cut a fragile call short, so both get time to end.
        const int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        undo_by_ns_ = undo_by_ns_ != 0 ? undo_by_ns_ : now_ns + ns_per_second;
        if (borrowed_ || (now_ns < undo_by_ns_ && (!vforking_.empty() || (buffers_ && buffers_->has_fragile_call()))))
            return repeat(tid);
        if (!buffers_)
            shared_address_ = inherited_address(tid);
        stop_others(tid, true);
        is_undone_ = true;
        // Another process in the same memory may be in a stub, and would miss the shared memory.
        const bool detaches = code_.undo_all(tid) && shared_address_ != 0 && !shares_memory_ && vforking_.empty();
        release(tid);
        return detaches ? borrow(tid, {SYS_shmdt, {shared_address_}}) : repeat(tid);
    }

    runtime::Process& process_;
    PatchingState& state_;
    bool began_by_fork_;         // and its inherited patches have not been read yet
    bool shares_memory_ = false; // Another process runs in the same memory.
    bool is_retired_ = false;    // Nothing more is patched, and all calls trap.
    bool is_undone_ = false;
    int64_t undo_by_ns_ = 0;
    PatchedCode code_;
    std::unique_ptr<CallBuffers> buffers_;
    uint64_t shared_address_ = 0;
    std::optional<Borrowed> borrowed_;
    std::unordered_map<uint64_t, SiteUse> sites_;
    std::set<int> interrupted_;
    std::set<int> vforking_;
    std::set<int> unequipped_;
};

} // namespace

std::unique_ptr<FastPath> make_fast_path(runtime::Process& process, PatchingState& state, bool began_by_fork) {
    const bool can_read_base = (getauxval(AT_HWCAP2) & has_fsgsbase) != 0;
    return can_read_base ? std::make_unique<Patcher>(process, state, began_by_fork) : nullptr;
}

} // namespace iogauge::trap
