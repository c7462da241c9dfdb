// Includes utfcpp, whose header some packages put into a folder of its own and others do not.
#pragma once

#if __has_include(<utf8cpp/utf8.h>)
#include <utf8cpp/utf8.h>
#else
#include <utf8.h>
#endif
