#include "library/loader/language.hpp"

#include "library/loader/libc.hpp"

namespace iogauge {

recording::Language programs_language() {
    using enum recording::Language;
    const link_map* first = libc::first_object();
    if (!first)
        return unknown;
    const LoadedObject program(*first);
    if (program.needs_any({"libgfortran.", "libifcore", "libflang", "libFortranRuntime", "libnvf."}))
        return fortran;
    if (program.needs_any({"libstdc++.", "libc++."}))
        return cpp;
    // Rust links its runtime into the program. That runtime unwinds by itself, and asks for POSIX's strerror_r.
    if (program.needs_any({"libgcc_s."}) && program.mentions("_Unwind_GetIPInfo") &&
        program.mentions("__xpg_strerror_r"))
        return rust;
    return c;
}

} // namespace iogauge
