#include "trap/tracee.hpp"

#include "core/base/proc.hpp"

#include <cstring>
#include <fmt/format.h>
#include <linux/kcmp.h>
#include <sys/uio.h>

namespace iogauge::trap {
namespace {

std::string descriptor_link(int tid, int fd) {
    return fmt::format("/proc/{}/fd/{}", tid, fd);
}

int64_t descriptor_fact(int tid, int fd, std::string_view key, unsigned base) {
    const auto value = ProcFile(tid, fmt::format("fdinfo/{}", fd)).number(key, base);
    return value ? static_cast<int64_t>(*value) : -1;
}

} // namespace

bool copy_from(int tid, uintptr_t address, std::span<std::byte> to) {
    const iovec local{to.data(), to.size()};
    const iovec remote{reinterpret_cast<void*>(address), to.size()};
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(to.size());
}

bool share_memory(int one, int other) {
    return syscall(SYS_kcmp, one, other, KCMP_VM, 0, 0) == 0;
}

int copy_descriptor(int pid, int fd) {
    // These are the same on every processor, and missing from older headers.
    constexpr long pidfd_open_call = 434;
    constexpr long pidfd_getfd_call = 438;
    const long process = syscall(pidfd_open_call, pid, 0);
    const auto copy = static_cast<int>(syscall(pidfd_getfd_call, process, fd, 0));
    close(static_cast<int>(process));
    return copy;
}

// Before Linux 6.10, process_vm_readv cannot read a ring of io_uring.
const std::byte* StoppedThread::share(int fd, uint64_t offset, uintptr_t, size_t size) const {
    const int copy = copy_descriptor(static_cast<int>(ProcFile(tid_, "status").number("Tgid").value_or(tid_)), fd);
    const std::byte* memory = kernel::map(size, PROT_READ, MAP_SHARED, copy, offset);
    close(copy);
    return memory;
}

void StoppedThread::become(int tid) {
    tid_ = tid;
    copies_.clear();
}

bool StoppedThread::status(int fd, struct stat& result) const {
    return stat(descriptor_link(tid_, fd).c_str(), &result) == 0;
}

bool StoppedThread::file_system(int fd, struct statfs& result) const {
    return statfs(descriptor_link(tid_, fd).c_str(), &result) == 0;
}

int64_t StoppedThread::position(int fd) const {
    return descriptor_fact(tid_, fd, "pos", 10);
}

int64_t StoppedThread::flags(int fd) const {
    return descriptor_fact(tid_, fd, "flags", 8);
}

bool StoppedThread::name(int fd, std::span<char> result) const {
    return runtime::read_link(descriptor_link(tid_, fd).c_str(), result);
}

bool StoppedThread::working_directory(std::span<char> result) const {
    return runtime::read_link(fmt::format("/proc/{}/cwd", tid_).c_str(), result);
}

const void* StoppedThread::view(uintptr_t address, size_t size) {
    constexpr size_t largest = size_t{64} << 20;
    if (size > largest)
        return nullptr;
    auto& copy = copies_.emplace_back(size);
    return copy_from(tid_, address, std::as_writable_bytes(std::span(copy))) ? copy.data() : nullptr;
}

const char* StoppedThread::text(uintptr_t address) {
    // The string is read in aligned pieces that never cross a page boundary, because the next page may be unmapped.
    constexpr size_t piece = 512;
    auto& copy = copies_.emplace_back();
    while (copy.size() < PATH_MAX) {
        const size_t had = copy.size();
        copy.resize(had + piece - (address + had) % piece);
        if (!copy_from(tid_, address + had, std::as_writable_bytes(std::span(copy).subspan(had))))
            break;
        if (std::memchr(&copy[had], 0, copy.size() - had))
            return copy.data();
    }
    return nullptr;
}

} // namespace iogauge::trap
