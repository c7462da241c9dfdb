// Counts the bytes that were brought into a process's mappings of files. The kernel is asked which pages are present
// just before they go, and when a reader wants to know.
#pragma once

#include "library/runtime/system_calls.hpp"

namespace iogauge::runtime {

// Whether madvise takes the pages out of a mapping: MADV_DONTNEED, MADV_REMOVE, MADV_PAGEOUT and MADV_DONTNEED_LOCKED.
inline constexpr std::array<int, 4> dropping_advice{4, 9, 21, 24};

inline bool drops_pages(int advice) {
    return std::ranges::count(dropping_advice, advice) != 0;
}

// For a mapping that has no address to be examined by.
void count_mapped_bytes(Thread& thread, int fd, uint64_t size);
// These take the arguments of mmap, munmap, mremap and madvise. The first comes before the real call.
void begin_mapping_change(Thread& thread, SystemCall& call);
void record_mapping_change(Thread& thread, const SystemCall& call);
// Comes before that, if the change may have cut a huge page.
void record_cut(Thread& thread, const SystemCall& call);

// Brings the counters of all live mappings up to date.
void examine_mappings(Thread& thread);
// Says whether the counters are final, once `examine_mappings` has been called for a program that is ending.
void note_mappings_final(const Process& process, bool are_final);
// Takes in the mappings that were made unseen, except those of programs and libraries. What they hold by now is not
// counted.
void adopt_mappings(Thread& thread);

// For a forked child, as early as possible, so that the pages that it touches are told from those that it began with.
void note_inherited_pages(const Process& process);
// For a forked child, once it has its own recording.
void inherit_mappings(Process& process);
// For a forked child that has none yet.
bool has_touched_mappings(const Process& process);
void release_mappings(Process& process);

} // namespace iogauge::runtime
