// The same as reader.hpp, for the rest of the command.
#include "precompiled/reader.hpp"

#include <CLI/CLI.hpp>
