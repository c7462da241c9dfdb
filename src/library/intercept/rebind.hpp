// Redirects calls to the wrappers when this library was loaded after the one that defines the functions, as when
// libpapi comes from dlopen or through another library. This rewrites the loader's tables after a self-test;
// IOGAUGE_REBIND=0 turns it off.
#pragma once

#include "library/loader/loaded_object.hpp"

#include <span>

namespace iogauge::intercept {

// Runs the self-test without changing any table.
bool rebinding_works();

// `names` are sorted, and `targets` holds the function that each one's wrapper calls, or null to leave it alone.
// Returns false if some call could not be redirected.
bool rebind(std::span<const char* const> names, std::span<void* const> targets);

// Sets to null each weak reference of `object` that the loader bound to this library, if `is_absent` returns true for
// its name.
void unbind_weak_references(const LoadedObject& object, bool (*is_absent)(const char* name, const LoadedObject& user));

} // namespace iogauge::intercept
