#include "library/intercept/seccomp_filter.hpp"

#include <linux/seccomp.h>

namespace iogauge::intercept {
namespace {

FilterVerdict verdict_of(uint32_t result) {
    constexpr uint32_t action_bits = 0xffff0000;
    constexpr uint32_t allowed_and_logged = 0x7ffc0000;
    const uint32_t action = result & action_bits;
    if (action == SECCOMP_RET_ALLOW || action == allowed_and_logged)
        return FilterVerdict::allowed;
    // An error number of 0 makes the call seem to have succeeded.
    return action == SECCOMP_RET_ERRNO && result != action ? FilterVerdict::fails : FilterVerdict::harms;
}

bool holds(const sock_filter& test, uint32_t value) {
    switch (BPF_OP(test.code)) {
    case BPF_JEQ:
        return value == test.k;
    case BPF_JGT:
        return value > test.k;
    case BPF_JGE:
        return value >= test.k;
    default:
        return (value & test.k) != 0;
    }
}

} // namespace

void SeccompFilter::reach(size_t index, State state) {
    if (index >= instructions_.size()) // the kernel refuses such a filter
        return;
    State& there = states_[index];
    const bool agrees = there.kind == State::unreached || (there.kind == state.kind && there.value == state.value);
    there = agrees ? state : State{State::unknown, 0};
}

void SeccompFilter::follow(size_t index, long number) {
    const sock_filter& step = instructions_[index];
    State state = states_[index];
    if (step.code == (BPF_JMP | BPF_JA))
        return reach(index + 1 + step.k, state);
    if (BPF_CLASS(step.code) == BPF_JMP) {
        const bool is_decided = state.kind == State::known && BPF_SRC(step.code) == BPF_K;
        if (!is_decided || holds(step, state.value))
            reach(index + 1 + step.jt, state);
        if (!is_decided || !holds(step, state.value))
            reach(index + 1 + step.jf, state);
        return;
    }
    const bool loads_field = step.code == (BPF_LD | BPF_W | BPF_ABS);
    if (loads_field && step.k == offsetof(seccomp_data, nr))
        state = {State::known, static_cast<uint32_t>(number)};
    else if (loads_field && step.k == offsetof(seccomp_data, arch))
        state = {State::known, arch::audit_architecture};
    else if (step.code == (BPF_ALU | BPF_AND | BPF_K))
        state.value &= step.k;
    else
        state = {State::unknown, 0};
    reach(index + 1, state);
}

// Jumps only go forward, so a single pass visits all predecessors of an instruction before the instruction itself.
FilterVerdict SeccompFilter::judge(long number) {
    states_.clear();
    if (!states_.grow_to(instructions_.size()))
        return FilterVerdict::harms;
    reach(0, {State::unknown, 0});
    FilterVerdict worst = FilterVerdict::allowed;
    for (size_t index = 0; index < instructions_.size(); ++index) {
        const sock_filter& step = instructions_[index];
        if (states_[index].kind == State::unreached)
            continue;
        if (BPF_CLASS(step.code) == BPF_RET)
            worst = std::max(worst, BPF_RVAL(step.code) == BPF_K ? verdict_of(step.k) : FilterVerdict::harms);
        else
            follow(index, number);
    }
    return worst;
}

} // namespace iogauge::intercept
