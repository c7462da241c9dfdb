// Asks the kernel how much of a range of addresses has pages behind it.
#pragma once

#include "core/base/clock.hpp"
#include "library/runtime/inspector.hpp"

#include <array>
#include <optional>

namespace iogauge::runtime {

class PresentPages {
public:
    // What lasts from one question to the next. The program's stack may be too small for the buffers.
    struct State {
        static constexpr size_t batch = 512;

        std::array<uint64_t, batch> words;
        std::array<int, batch> nodes;
        Ticks first_use = 0;
        Ticks time_in_large_ranges = 0;
    };

    PresentPages(const Inspector& inspector, State& state) : inspector_(inspector), state_(state) {}
    ~PresentPages();
    PresentPages(const PresentPages&) = delete;
    PresentPages& operator=(const PresentPages&) = delete;

    // Returns nothing if the kernel does not tell, or if asking would slow the program down.
    std::optional<uint64_t> bytes_in(uintptr_t start, uintptr_t end);

private:
    bool is_unfiltered();
    bool open_page_map();
    std::optional<uint64_t> ask_for_nodes(uintptr_t start, uintptr_t end);
    std::optional<uint64_t> scan_page_map(uintptr_t start, uintptr_t end);
    std::optional<uint64_t> read_page_map(uintptr_t start, uintptr_t end);

    const Inspector& inspector_;
    State& state_;
    std::optional<bool> is_unfiltered_;
    std::optional<kernel::SignalsBlocked> while_open_;
    long fd_ = -1;
};

} // namespace iogauge::runtime
