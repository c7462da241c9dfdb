// Finds the loaded object that holds an address without the loader's lock, which in a forked child may belong to a
// thread that no longer exists. Use it only for return addresses of the calling thread, whose objects cannot be
// unloaded meanwhile.
#pragma once

#include "library/loader/loaded_object.hpp"
#include "library/runtime/call_site_table.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// Call once, before any of the others. Takes the loader's lock.
void prepare_module_lookup();

std::optional<dl_phdr_info> module_holding(const void* address);

// `scratch` must be large enough for a path.
recording::Frame frame_of(const void* return_address, runtime::Process& process, runtime::CallSiteTable& table,
                          std::span<char> scratch);

} // namespace iogauge::stacks
#pragma GCC visibility pop
