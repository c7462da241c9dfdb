// A traced process's memory and descriptors, reached through the thread that is stopped at the moment.
#pragma once

#include "library/runtime/system_calls.hpp"

#include <deque>
#include <functional>
#include <unistd.h>
#include <vector>

namespace iogauge::trap {

bool copy_from(int tid, uintptr_t address, std::span<std::byte> to);

// Returns a descriptor of this process for the one of process `pid`, or -1. That needs Linux 5.6.
int copy_descriptor(int pid, int fd);

// Whether the two processes run in the same memory, as after vfork.
bool share_memory(int one, int other);

template <class T>
std::optional<T> read_value(int tid, uintptr_t address) {
    T value{};
    return copy_from(tid, address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
}

class StoppedThread final : public runtime::Inspector, public runtime::Memory {
public:
    explicit StoppedThread(std::function<bool(int)> has_ended) : has_ended_(std::move(has_ended)) {}

    // Switches to thread `tid`, and frees the copies that `view` and `text` have returned.
    void become(int tid);

    bool status(int fd, struct stat& result) const override;
    bool file_system(int fd, struct statfs& result) const override;
    [[nodiscard]] int64_t position(int fd) const override;
    [[nodiscard]] int64_t flags(int fd) const override;
    [[nodiscard]] int proc_id() const override { return tid_; }
    [[nodiscard]] size_t page_size() const override { return getpagesize(); }
    [[nodiscard]] const std::byte* share(int fd, uint64_t offset, uintptr_t address, size_t size) const override;
    void unshare(const std::byte* memory, size_t size) const override { kernel::unmap(memory, size); }
    [[nodiscard]] bool may_open_files() const override { return true; }
    bool name(int fd, std::span<char> result) const override;
    bool working_directory(std::span<char> result) const override;
    [[nodiscard]] bool thread_has_ended(int tid) const override { return has_ended_(tid); }

    const void* view(uintptr_t address, size_t size) override;
    const char* text(uintptr_t address) override;
    const void* view_unchecked(uintptr_t address, size_t size) override { return view(address, size); }
    const char* text_unchecked(uintptr_t address) override { return text(address); }

private:
    std::function<bool(int)> has_ended_;
    int tid_ = 0;
    std::deque<std::vector<char>> copies_;
};

} // namespace iogauge::trap
