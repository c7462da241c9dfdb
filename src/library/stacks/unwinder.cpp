#include "library/stacks/unwinder.hpp"

#include "core/base/kernel.hpp"
#include "library/loader/got.hpp"
#include "library/loader/libc.hpp"
#include "library/stacks/cached_stack.hpp"
#include "library/stacks/modules.hpp"

#include <cstring>
#include <dlfcn.h>
#include <pthread.h>

namespace iogauge::stacks {
namespace {

using FlushCache = void(void* address_space, uintptr_t, uintptr_t);
constinit FlushCache* flush_cache = nullptr;
constinit void** address_space = nullptr;

struct ThreadLocalIndex {
    uintptr_t module;
    uintptr_t offset;
};
using FindThreadLocal = void*(const ThreadLocalIndex*);
constinit FindThreadLocal* loaders_thread_local = nullptr;

// The program may use the same copy of libunwind, so each of these also works outside `unwind`.
namespace replaced {

// libunwind uses its pipe only to test whether an address is readable, by writing a byte from that address. The
// replacements of `read` and `syscall` do the test without a pipe.
int pipe2(int* ends, int) {
    ends[0] = ends[1] = -1;
    return 0;
}

ssize_t read(int, void*, size_t) {
    errno = 0; // libunwind repeats even a successful read while errno is EINTR
    return 1;
}

void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
    constexpr size_t smallest_frame_cache = size_t{128} << 10;
    const bool is_frame_cache = unwinding && size >= smallest_frame_cache;
    if (is_frame_cache && !unwinder.takes_state)
        return MAP_FAILED;
    const long result = kernel::call(SYS_mmap, address, size, protection, flags, fd, offset);
    if (is_frame_cache && result >= 0)
        unwinding->frame_cache = {static_cast<uintptr_t>(result), size};
    return reinterpret_cast<void*>(kernel::with_errno(result));
}

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_mmap)
        return kernel::word(mmap(reinterpret_cast<void*>(a), b, c, d, e, f));
    if (number != SYS_write)
        return kernel::with_errno(kernel::call_for_program(number, a, b, c, d, e, f));
    errno = 0;
    return kernel::Readability().holds(reinterpret_cast<const void*>(b), 1) ? 1 : kernel::with_errno(-EFAULT);
}

// libunwind opens a library's file if its unwind tables have no index. That is refused inside a wrapper.
int open(const char* path, int flags, int mode) {
    return static_cast<int>(
        kernel::with_errno(unwinding ? -EACCES : kernel::call(SYS_openat, AT_FDCWD, path, flags, mode)));
}

// The loader would call malloc for the thread-local data of a library from dlopen, so UnwinderState supplies the
// memory.
void* tls_get_addr(const ThreadLocalIndex* index) {
    return unwinding ? unwinding->thread_local_block + index->offset : loaders_thread_local(index);
}

// The key's destructor would free the frame cache at thread exit, but the next thread in the slot reuses that cache.
int pthread_setspecific(pthread_key_t key, const void* value) {
    return unwinding ? 0 : IOGAUGE_LIBC(pthread_setspecific)(key, value);
}

// libunwind's `data` begins with the address that it is looking for, so only the module that holds it is visited.
int dl_iterate_phdr(int (*callback)(dl_phdr_info*, size_t, void*), void* data) {
    if (!unwinding)
        return IOGAUGE_LIBC(dl_iterate_phdr)(callback, data);
    auto module = module_holding(*static_cast<void**>(data));
    return module ? callback(&*module, offsetof(dl_phdr_info, dlpi_adds), data) : 0;
}

// The lock holds its owner's process id, so that a forked child can take it over from a thread that exists only in the
// parent. That is safe because signals are blocked while the lock is held, the free lists that it guards are always
// consistent, and the cache is flushed.
int pthread_mutex_lock(int* holder) {
    constexpr timespec nap{0, 20'000};
    const int pid = kernel::process_id();
    int previous = 0;
    while ((previous = load(*holder)) == pid || !replace_if(*holder, previous, pid))
        kernel::call(SYS_nanosleep, &nap, nullptr);
    if (previous != 0)
        flush_cache(*address_space, 0, 0);
    return 0;
}

int pthread_mutex_unlock(int* holder) {
    store(*holder, 0);
    return 0;
}

} // namespace replaced

// Returns false if there is no such import, or it cannot be changed.
template <class Function>
bool replace(const LoadedObject& library, const char* name, Function* replacement) {
    bool is_found = false;
    bool is_changed = true;
    for_each_function_entry(library, [&](const LoadedObject&, const char* imported, const uintptr_t& entry, bool) {
        if (std::strcmp(imported, name) != 0)
            return;
        is_found = true;
        is_changed &= overwrite(library, entry, reinterpret_cast<uintptr_t>(replacement));
    });
    return is_found && is_changed;
}

bool has_small_thread_local_block(const dl_phdr_info& library) {
    for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum))
        if (segment.p_type == PT_TLS)
            return segment.p_filesz == 0 && segment.p_memsz <= sizeof UnwinderState::thread_local_block;
    return false;
}

// Returns false if a replacement that is required for safety cannot be made.
bool replace_imports(const dl_phdr_info& module) {
    const LoadedObject library(module);
    if (!replace(library, "dl_iterate_phdr", replaced::dl_iterate_phdr) ||
        !replace(library, "pthread_mutex_unlock", replaced::pthread_mutex_unlock) ||
        !replace(library, "pthread_mutex_lock", replaced::pthread_mutex_lock))
        return false;
    if (replace(library, "syscall", replaced::syscall) && replace(library, "read", replaced::read))
        replace(library, "pipe2", replaced::pipe2);
    replace(library, "open", replaced::open);
    replace(library, "mmap", replaced::mmap);
    replace(library, "pthread_setspecific", replaced::pthread_setspecific);
    loaders_thread_local = reinterpret_cast<FindThreadLocal*>(find_symbol("__tls_get_addr"));
    unwinder.takes_state = loaders_thread_local && has_small_thread_local_block(module) &&
                           replace(library, "__tls_get_addr", replaced::tls_get_addr);
    return true;
}

// The number that the next new descriptor would get.
long first_free_descriptor() {
    const long fd = kernel::call(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
    if (fd >= 0)
        kernel::call(SYS_close, fd);
    return fd;
}

// The trial also makes libunwind initialise itself, so that this never happens inside a wrapper.
__attribute__((noinline)) bool passes_trial(int (*backtrace)(void**, int)) {
    const long free_before = first_free_descriptor();
    UnwinderState state;
    void* frames[2] = {};
    const size_t count = unwind(backtrace, state, frames, std::size(frames));
    state.forget_frames();
    return count == 2 && frames[1] == __builtin_return_address(0) && first_free_descriptor() == free_before;
}

} // namespace

void UnwinderState::forget_frames() {
    if (const AddressRange cache = std::exchange(*this, {}).frame_cache; cache.size != 0)
        kernel::unmap(reinterpret_cast<void*>(cache.start), cache.size);
    if (flush_cache)
        flush_cache(*address_space, 0, 0);
}

bool load_unwinder() {
    // With RTLD_GLOBAL, libunwind's _Unwind_ functions would take over the exceptions of C++ code that is loaded later.
    void* library = libc::open_library("libunwind.so.8", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const auto symbol = [&](const char* name) { return library ? libc::symbol_in(library, name) : nullptr; };
    void* const backtrace = symbol("unw_backtrace");
    void* const flush = symbol("_U" IOGAUGE_PROCESSOR_NAME "_flush_cache");
    address_space = static_cast<void**>(symbol("_UL" IOGAUGE_PROCESSOR_NAME "_local_addr_space"));
    const auto module = backtrace && flush && address_space ? module_holding(backtrace) : std::nullopt;
    if (!module)
        return false;
    flush_cache = reinterpret_cast<FlushCache*>(flush);
    const auto function = reinterpret_cast<decltype(unwinder.backtrace)>(backtrace);
    const kernel::SignalsBlocked during_trial;
    if (!replace_imports(*module) || !passes_trial(function))
        return false;
    CachedStack::prepare(library);
    store(unwinder.backtrace, function);
    return true;
}

} // namespace iogauge::stacks
