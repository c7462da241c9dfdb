#include "library/loader/got.hpp"

#include "core/base/atomic.hpp"
#include "core/base/kernel.hpp"

#include <sys/mman.h>

namespace iogauge {
namespace {

bool write_through_protection(const LoadedObject& object, const uintptr_t& word, uintptr_t value) {
    const int protection = object.protection_at(&word);
    const AddressRange range{reinterpret_cast<uintptr_t>(&word), sizeof word};
    const bool read_only = (protection & PROT_WRITE) == 0;
    if (read_only && !protect(range, protection | PROT_WRITE))
        return false;
    store(const_cast<uintptr_t&>(word), value);
    return !read_only || protect(range, protection);
}

} // namespace

bool overwrite(const LoadedObject& object, const uintptr_t& word, uintptr_t value) {
    // A thread that restored a page's protection would make another thread's write to that page fault.
    static constinit bool is_busy = false;
    if (!kernel::await_briefly([] { return !exchange(is_busy, true); }))
        return false;
    const bool written = write_through_protection(object, word, value);
    store(is_busy, false);
    return written;
}

} // namespace iogauge
