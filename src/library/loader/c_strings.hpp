// Code inside the measured program has its own memcpy, strlen and so on, which compilers call by themselves.
#pragma once

#pragma GCC visibility push(hidden)
namespace iogauge {

// Makes the busiest of them call libc's tuned versions, which `find` returns by name. Until then they are plain loops.
void use_string_functions(void* (*find)(const char* name));

} // namespace iogauge
#pragma GCC visibility pop
