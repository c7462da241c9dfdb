#include "library/stacks/cached_stack.hpp"

#include "core/base/kernel.hpp"
#include "library/loader/libc.hpp"

#include <algorithm>
#include <array>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

namespace iogauge::stacks {
namespace {

struct Steps {
    int (*getcontext)(unw_context_t*);
    decltype(&unw_init_local) init_local;
    decltype(&unw_step) step;
    decltype(&unw_get_reg) get_reg;
    decltype(&unw_get_save_loc) get_save_loc;
};
constinit Steps steps{};

template <class Function>
bool look_up(Function& function, void* library, const char* name) {
    return (function = reinterpret_cast<Function>(libc::symbol_in(library, name))) != nullptr;
}

struct Register {
    uintptr_t value = 0;
    uintptr_t saved_at = 0; // 0 unless that is in memory

    Register(unw_cursor_t* cursor, int number) {
        unw_save_loc_t place{};
        if (steps.get_reg(cursor, number, &value) == 0 && steps.get_save_loc(cursor, number, &place) == 0 &&
            place.type == UNW_SLT_MEMORY)
            saved_at = place.u.addr;
    }
};

// A function that realigns the stack keeps a copy of its return address, at a varying distance from the real one.
bool is_realigned(uintptr_t frame_pointer, const Register& return_address) {
    const auto* next = reinterpret_cast<const uintptr_t*>(frame_pointer) + 1;
    return frame_pointer % alignof(uintptr_t) == 0 && reinterpret_cast<uintptr_t>(next) != return_address.saved_at &&
           kernel::Readability().holds(next, sizeof *next) && *next == return_address.value;
}

using Values = std::array<uintptr_t, UNW_REG_IP>;

Values values_of(unw_cursor_t* cursor) {
    Values values{};
    for (int number = 0; number < UNW_REG_IP; ++number)
        if (number != UNW_REG_SP && number != arch::frame_pointer_register)
            values[number] = Register(cursor, number).value;
    return values;
}

// Hand-written code may use any register as its frame pointer, which shows as a register that points into the frame's
// saved registers. `cursor` must have just stepped past the frame.
bool has_other_frame_pointer(const Values& values, unw_cursor_t* cursor, uintptr_t bottom, uintptr_t top) {
    uintptr_t lowest_saved = top - sizeof(uintptr_t);
    for (int number = 0; number < UNW_REG_IP; ++number)
        if (const uintptr_t place = Register(cursor, number).saved_at; place >= bottom)
            lowest_saved = std::min(lowest_saved, place);
    return std::ranges::any_of(values, [&](uintptr_t value) { return value >= lowest_saved && value < top; });
}

} // namespace

void CachedStack::prepare(void* library) {
    // Valgrind would object to comparing a word that the program has not set.
    if (!arch::calls_push_return_address || kernel::Readability::under_valgrind)
        return;
    Steps found{};
    if (look_up(found.getcontext, library, "_U" IOGAUGE_PROCESSOR_NAME "_getcontext") &&
        look_up(found.init_local, library, "_UL" IOGAUGE_PROCESSOR_NAME "_init_local") &&
        look_up(found.step, library, "_UL" IOGAUGE_PROCESSOR_NAME "_step") &&
        look_up(found.get_reg, library, "_UL" IOGAUGE_PROCESSOR_NAME "_get_reg") &&
        look_up(found.get_save_loc, library, "_UL" IOGAUGE_PROCESSOR_NAME "_get_save_loc"))
        steps = found;
}

bool CachedStack::save_word(uintptr_t place, uintptr_t value) {
    if (place == 0 || length_ == std::size(words_))
        return false;
    words_[length_++] = {reinterpret_cast<const uintptr_t*>(place), value};
    return true;
}

bool CachedStack::save_frames(void* opaque_cursor, std::span<void* const> addresses) {
    auto* cursor = static_cast<unw_cursor_t*>(opaque_cursor);
    for (size_t index = 1; index < addresses.size(); ++index) {
        const uintptr_t bottom = Register(cursor, UNW_REG_SP).value;
        const Register frame_pointer(cursor, arch::frame_pointer_register);
        const Values others = values_of(cursor);
        if (steps.step(cursor) <= 0)
            return false;
        const uintptr_t top = Register(cursor, UNW_REG_SP).value;
        const Register return_address(cursor, UNW_REG_IP);
        if (top <= bottom || return_address.saved_at != top - sizeof(uintptr_t) ||
            return_address.value != reinterpret_cast<uintptr_t>(addresses[index]))
            return false;
        if (index > 1 && has_other_frame_pointer(others, cursor, bottom, top))
            return false;
        // A frame that uses a frame pointer may vary in size, so the pointer is saved too. The first frame's pointer is
        // checked through `frame_`.
        const bool may_use_pointer = index > 1 && frame_pointer.value >= bottom && frame_pointer.value < top;
        if (may_use_pointer && (is_realigned(frame_pointer.value, return_address) ||
                                !save_word(frame_pointer.saved_at, frame_pointer.value)))
            return false;
        if (!save_word(return_address.saved_at, return_address.value))
            return false;
    }
    return true;
}

__attribute__((noinline)) bool CachedStack::capture(const void* frame, std::span<void* const> addresses,
                                                    UnwinderState& state) {
    clear();
    if (!steps.step || addresses.size() < 2)
        return false;
    const Unwinding now_unwinding(state);
    unw_context_t context{};
    unw_cursor_t cursor;
    length_ = 0;
    if (steps.getcontext(&context) != 0 || steps.init_local(&cursor, &context) != 0 || steps.step(&cursor) <= 0 ||
        !save_frames(&cursor, addresses))
        return false;
    frame_ = frame;
    return true;
}

} // namespace iogauge::stacks
