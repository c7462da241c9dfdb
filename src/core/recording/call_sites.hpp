// The stored form of call sites. A module is complete before a site names it, and a site before its totals exist.
#pragma once

#include "core/model/states.hpp"

namespace iogauge::recording {

// The NUL-terminated path follows. The record's subject is the module's number, from 1.
struct ModuleRecord {
    uint64_t start = 0; // where it was when first seen
    uint64_t end = 0;
    // Only without a build id, and 0 if the file was gone.
    uint64_t file_size = 0;
    int64_t modified_ns = 0;
    uint64_t build_id_size = 0;
    uint8_t build_id[64] = {};
};

// A site's record is an array of these, innermost first. Its subject is the site's number, from 1.
struct Frame {
    uint64_t address : 48; // the return address, relative to the module's file
    uint64_t module : 16;  // 0 if the address is in none
};
static_assert(sizeof(Frame) == sizeof(uint64_t));

inline constexpr uint32_t most_modules = (1U << 16) - 1;

// One line of a Python stack. Stacks share the records of their outer frames. The subject is the frame's number,
// from 1.
struct PythonFrame {
    uint32_t caller; // 0 for the outermost frame
    // The subject of a record that holds the function's name and then its file's name, each with its NUL.
    uint32_t function;
    uint32_t line; // 0 if the instruction has none
    // One call of the interpreter's loop runs this frame and those inside it, up to the next that has this mark.
    uint32_t is_outermost_of_call;
};

inline constexpr size_t deepest_python_stack = 256;

// A site that has Python frames. The subject is its number, which no other site has.
struct PythonSite {
    uint32_t native_site;
    uint32_t innermost_frame;
};

// One thread's calls of one kind on one file. The record's subject is the site's number, or 0 if that is not known.
struct CallSiteTotals {
    static constexpr uint32_t no_file = 0;
    static constexpr uint32_t further_files = UINT32_MAX;

    uint16_t activity; // an IoOperation, or an MPI function's row
    StateFamily family;
    uint8_t reserved;
    uint32_t file; // its number plus 1, or one of the above
    uint64_t calls;
    uint64_t failures;
    uint64_t bytes;
    Ticks time;
};

} // namespace iogauge::recording
