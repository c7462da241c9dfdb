// The library defines its own memcpy, strlen and so on, because compilers emit calls to them and the library must not
// import them from libc.
#pragma once

#pragma GCC visibility push(hidden)
namespace iogauge {

// Makes the most used of these functions call libc's optimised versions, which `find` returns by name. Until then they
// are plain loops.
void use_string_functions(void* (*find)(const char* name));

} // namespace iogauge
#pragma GCC visibility pop
