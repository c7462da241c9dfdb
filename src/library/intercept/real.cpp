#include "library/intercept/real.hpp"

#include "core/base/mapped_vector.hpp"
#include "library/intercept/rebind.hpp"
#include "library/intercept/substitutes.hpp"
#include "library/loader/libc.hpp"
#include "library/loader/loaded_object.hpp"
#include "library/runtime/monitor.hpp"

#include <algorithm>
#include <array>

namespace iogauge::intercept {

constinit void* real_functions[static_cast<size_t>(Entry::count)] = {};

namespace {

// The names are arrays because each pointer would cost a relocation at the start of every program.
constexpr char names[][40] = {
#define IOGAUGE_ENTRY(name) #name,
#include "generated_entries.inc"
#undef IOGAUGE_ENTRY
};

constexpr auto hashes = [] {
    std::array<uint32_t, std::size(names)> all{};
    std::transform(std::begin(names), std::end(names), all.begin(), gnu_hash);
    return all;
}();

// This is set if libc comes after this library. Each libc function is then looked up at its first call, which needs no
// lock because libc is never unloaded.
constinit std::optional<LoadedObject> libc_ahead;

// This is set if the program names liburing before libpapi, so that only its calls of libc reach the wrappers.
constinit std::optional<LoadedObject> earlier_liburing;

void* in_libc_ahead(size_t index) {
    return libc_ahead ? libc_ahead->address_of(names[index]) : nullptr;
}

void resolve(size_t first, size_t end) {
    // If this library precedes libc, each wrapper calls the next definition after its own. Otherwise calls arrive only
    // by rebinding, and each wrapper calls the first definition in load order.
    const bool is_in_front = precedes_libc();
    bool eligible = !is_in_front;
    bool past_libc = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        const bool is_earlier_liburing = !eligible && object.soname().starts_with("liburing.so");
        if (is_earlier_liburing)
            earlier_liburing = object;
        if (object.is_own()) {
            eligible = true;
        } else if (is_in_front && !past_libc && object.is_libc()) {
            past_libc = true;
            if (!libc_ahead)
                libc_ahead = object;
        } else if (eligible || is_earlier_liburing) {
            for (size_t index = first; index < end; ++index) {
                void* address = object.may_define(hashes[index]) ? object.address_of(names[index]) : nullptr;
                if (address && !(past_libc && in_libc_ahead(index)))
                    replace_if(real_functions[index], nullptr, address);
            }
        }
    });
}

void allow_skipping_libc() {
    const auto libc = libc_ahead ? libc_ahead : object_holding(libc::object().address_of("__errno_location"));
    // This variable exists since glibc 2.32. If the program has a copy of it (a copy relocation), libc updates the
    // copy.
    const auto* single_threaded = static_cast<const char*>(find_symbol("__libc_single_threaded"));
    const auto is_libcs = [&](Entry entry) {
        const void* next = real_functions[static_cast<size_t>(entry)];
        return !next || libc->extent().holds(next);
    };
    constexpr Entry skipped[] = {Entry::read,    Entry::write,    Entry::pread, Entry::pwrite,
                                 Entry::pread64, Entry::pwrite64, Entry::fwrite};
    const bool may_skip = libc && single_threaded && std::all_of(std::begin(skipped), std::end(skipped), is_libcs);
    runtime::is_single_threaded = single_threaded;
    // Before glibc 2.34 that function is in libpthread, and programs with threads then always go through libc.
    runtime::monitor.shortcuts =
        may_skip
            ? runtime::Shortcuts{single_threaded, reinterpret_cast<void (*)()>(libc->address_of("pthread_testcancel"))}
            : runtime::Shortcuts::none();
}

} // namespace

bool rebind_entries() {
    if (precedes_libc() && !earlier_liburing)
        return true;
    MappedVector<const char*> pointers;
    MappedVector<void*> targets;
    for (size_t index = 0; index < std::size(names); ++index)
        if (!precedes_libc() || earlier_liburing->extent().holds(real_functions[index]))
            if (!pointers.push_back(names[index]) || !targets.push_back(real_functions[index]))
                return false;
    return rebind(pointers.items(), targets.items());
}

bool precedes_libc() {
    // The answer is cached because a later dlopen of libpapi moves this library in the loader's list without changing
    // the lookup order.
    static constinit std::optional<bool> decided;
    if (decided)
        return *decided;
    bool seen_libc = false;
    bool precedes = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        seen_libc = seen_libc || object.is_libc();
        precedes = precedes || (object.is_own() && !seen_libc);
    });
    return decided.emplace(precedes);
}

void resolve_real_functions() {
    static constinit bool resolved = false;
    if (load(resolved))
        return;
    resolve(0, std::size(names));
    allow_skipping_libc();
    store(resolved, true);
}

void* resolve_real_function(Entry entry) {
    const auto index = static_cast<size_t>(entry);
    resolve_real_functions();
    replace_if(real_functions[index], nullptr, in_libc_ahead(index));
    if (!real_functions[index]) // its library, liburing say, may have been loaded since
        resolve(index, index + 1);
    return real_functions[index] ? real_functions[index] : substitute_for(names[index]);
}

} // namespace iogauge::intercept
