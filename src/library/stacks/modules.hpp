// Which loaded object holds an address, asked without the loader's lock: in a forked child, a thread that no longer
// exists may hold it. Only for addresses on the calling thread's stack, whose objects cannot be unloaded meanwhile.
#pragma once

#include "library/loader/loaded_object.hpp"
#include "library/runtime/call_site_table.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// Call once, before any of the others. Takes the loader's lock.
void survey_modules();

std::optional<dl_phdr_info> module_holding(const void* address);

// `scratch` has room for a path.
recording::Frame frame_of(const void* return_address, runtime::Process& process, runtime::CallSiteTable& table,
                          std::span<char> scratch);

} // namespace iogauge::stacks
#pragma GCC visibility pop
