#include "library/runtime/present_pages.hpp"

#include "core/base/text.hpp"
#include "core/model/call.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

namespace iogauge::runtime {

PresentPages::~PresentPages() {
    if (fd_ >= 0)
        kernel::call(SYS_close, fd_);
}

// A filter that was installed before the program started may kill it for the two unusual calls below.
bool PresentPages::is_unfiltered() {
    if (!is_unfiltered_)
        is_unfiltered_ = inspector_.proc_id() != ProcFile::own_process ||
                         (!kernel::restriction.is_active && kernel::call(SYS_prctl, PR_GET_SECCOMP) == 0);
    return *is_unfiltered_;
}

bool PresentPages::open_page_map() {
    if (!while_open_ && may_read_proc()) {
        while_open_.emplace();
        char path[48] = "/proc/thread-self/pagemap";
        if (inspector_.proc_id() != ProcFile::own_process)
            TextBuilder(path) << "/proc/" << static_cast<uint64_t>(inspector_.proc_id()) << "/pagemap";
        fd_ = kernel::call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    }
    return fd_ >= 0;
}

// Without target nodes, move_pages moves nothing, and tells where each page is. It needs no descriptor.
std::optional<uint64_t> PresentPages::ask_for_nodes(uintptr_t start, uintptr_t end) {
    const size_t page_size = inspector_.page_size();
    uint64_t present = 0;
    while (start < end) {
        size_t count = 0;
        for (; count < State::batch && start < end; start += page_size)
            state_.words[count++] = start;
        if (kernel::call(SYS_move_pages, std::max(inspector_.proc_id(), 0), count, state_.words.data(), nullptr,
                         state_.nodes.data(), 0) != 0)
            return std::nullopt;
        present += std::count_if(state_.nodes.data(), state_.nodes.data() + count, [](int node) { return node >= 0; });
    }
    return present * page_size;
}

// PAGEMAP_SCAN exists since Linux 6.7, and steps over what was never touched.
std::optional<uint64_t> PresentPages::scan_page_map(uintptr_t start, uintptr_t end) {
    constexpr unsigned long scan = 0xc0606610;
    constexpr uint64_t present_or_swapped = 1 << 3 | 1 << 4;
    constexpr size_t words_in_range = 3;
    struct {
        uint64_t size, flags, start, end, walk_end, ranges, most_ranges, most_pages, inverted, all_of, any_of, told;
    } request{};
    request.size = sizeof request;
    request.end = end;
    request.ranges = reinterpret_cast<uintptr_t>(state_.words.data());
    request.most_ranges = State::batch / words_in_range;
    request.any_of = request.told = present_or_swapped;
    uint64_t present = 0;
    for (request.start = start; request.start < end;) {
        const long ranges = kernel::call(SYS_ioctl, fd_, scan, &request);
        if (ranges < 0 || request.walk_end <= request.start)
            return std::nullopt;
        request.start = request.walk_end;
        for (long index = 0; index < ranges; ++index) {
            const uint64_t* range = &state_.words[index * words_in_range];
            present += range[1] - range[0];
            request.start = std::max(request.start, range[1]);
        }
    }
    return present;
}

std::optional<uint64_t> PresentPages::read_page_map(uintptr_t start, uintptr_t end) {
    const size_t page_size = inspector_.page_size();
    constexpr uint64_t pages_in_a_quarter_second = uint64_t{1} << 25;
    uint64_t left = (end - start) / page_size;
    if (left > pages_in_a_quarter_second ||
        kernel::call(SYS_lseek, fd_, start / page_size * sizeof(uint64_t), SEEK_SET) < 0)
        return std::nullopt;
    uint64_t present = 0;
    while (left != 0) {
        const long size =
            kernel::call(SYS_read, fd_, state_.words.data(), std::min(left, State::batch) * sizeof(uint64_t));
        kernel::count_own_read(size);
        if (size <= 0)
            return std::nullopt;
        const size_t count = size / sizeof(uint64_t);
        // The two highest bits stand for a page that is present, and for one that is swapped out or being moved.
        present += std::count_if(state_.words.data(), state_.words.data() + count,
                                 [](uint64_t entry) { return entry >> 62 != 0; });
        left -= count;
    }
    return present * page_size;
}

std::optional<uint64_t> PresentPages::bytes_in(uintptr_t start, uintptr_t end) {
    // Opening the page map costs as much as asking about a few dozen pages. But another thread could meet the
    // descriptor, so with threads it is opened only for a large range.
    constexpr uint64_t few_pages = 32;
    constexpr uint64_t many_pages = 4096;
    const uint64_t pages = (end - start) / inspector_.page_size();
    if (fd_ < 0 && pages <= (inspector_.may_open_files() ? few_pages : many_pages) && is_unfiltered())
        if (const auto present = ask_for_nodes(start, end))
            return present;

    // A program that keeps mapping a large file for a few bytes loses at most a twentieth of its time.
    constexpr Ticks allowance = 250 * arch::ticks_in_about_a_millisecond;
    const Ticks began = now();
    if (state_.first_use == 0)
        state_.first_use = began;
    if ((pages > many_pages && state_.time_in_large_ranges > allowance + (began - state_.first_use) / 20) ||
        !open_page_map())
        return std::nullopt;
    auto present = is_unfiltered() ? scan_page_map(start, end) : std::nullopt;
    if (!present)
        present = read_page_map(start, end);
    state_.time_in_large_ranges += pages > many_pages ? Interval{began, now()}.length() : 0;
    return present;
}

} // namespace iogauge::runtime
