// Sends calls to the wrappers when the loader did not, because this library came after the one that defines them:
// libpapi was loaded by dlopen, or through another library. This rewrites the loader's tables, so it tests its reading
// of them first. IOGAUGE_REBIND=0 turns it off.
#pragma once

#include "library/loader/loaded_object.hpp"

#include <span>

namespace iogauge::intercept {

// Changes nothing.
bool rebinding_works();

// `names` are sorted, and `targets` holds the function that each one's wrapper calls, or null to leave it alone.
// Returns false if some call could not be redirected.
bool rebind(std::span<const char* const> names, std::span<void* const> targets);

// The reverse. Sets to null each weak reference of `object` that the loader bound to this library, if `is_absent`
// says so of its name.
void unbind_weak_references(const LoadedObject& object, bool (*is_absent)(const char* name, const LoadedObject& user));

} // namespace iogauge::intercept
