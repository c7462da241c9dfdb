#include "intercept/real.hpp"

#include "base/loaded_object.hpp"

#include <algorithm>
#include <cerrno>

namespace iogauge::intercept {

constinit void* real_functions[static_cast<size_t>(Entry::count)] = {};

constinit const char* may_skip_libc = "";

namespace {

constexpr const char* names[] = {
#define IOGAUGE_ENTRY(name) #name,
#include "generated_entries.inc"
#undef IOGAUGE_ENTRY
};

// Stands in for a function that this system's libraries lack, for a program that found the wrapper by probing.
long unavailable() {
    errno = ENOSYS;
    return -1;
}

bool is_own(const LoadedObject& object) {
    return object.extent().holds(&real_functions);
}

void resolve(size_t first, size_t end) {
    // In front of libc, the next definition is the one to call. Behind it, calls arrive only by rebinding, and go on to
    // where they would have gone.
    bool eligible = !precedes_libc();
    for_each_loaded_object([&](const LoadedObject& object) {
        if (is_own(object))
            eligible = true;
        else if (eligible)
            for (size_t index = first; index < end; ++index)
                if (!load(real_functions[index]))
                    replace_if(real_functions[index], nullptr, object.address_of(names[index]));
    });
}

void allow_skipping_libc() {
    const auto libc = object_holding(find_symbol("gnu_get_libc_version"));
    const auto* single_threaded = static_cast<const char*>(find_symbol("__libc_single_threaded")); // since glibc 2.32
    const auto is_libcs = [&](Entry entry) { return libc->extent().holds(real_functions[static_cast<size_t>(entry)]); };
    constexpr Entry skipped[] = {Entry::read,    Entry::write,    Entry::pread, Entry::pwrite,
                                 Entry::pread64, Entry::pwrite64, Entry::fwrite};
    if (libc && single_threaded && std::all_of(std::begin(skipped), std::end(skipped), is_libcs))
        may_skip_libc = single_threaded;
}

} // namespace

std::span<const char* const> entry_names() {
    return names;
}

bool precedes_libc() {
    // Decided once: when libpapi is opened later, the loader moves this library in its list, though not in its lookups.
    static constinit std::optional<bool> decided;
    if (decided)
        return *decided;
    bool seen_libc = false;
    bool precedes = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        seen_libc = seen_libc || object.definition("gnu_get_libc_version");
        precedes = precedes || (is_own(object) && !seen_libc);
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
    if (!real_functions[index]) // its library, liburing say, may have been loaded since
        resolve(index, index + 1);
    return real_functions[index] ? real_functions[index] : reinterpret_cast<void*>(&unavailable);
}

} // namespace iogauge::intercept
