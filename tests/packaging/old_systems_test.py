"""The whole product, built with the oldest compiler and C library that it supports, and refused with older ones."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import SOURCE, from_conda_forge, run
from other_builds import CACHE, COUNTER_AND_SAFETY_TESTS, mirror_build, run_tests

pytestmark = pytest.mark.full

LIBRARIES = [
    "fmt",
    "cli11",
    "nlohmann_json",
    "utfcpp",
    "libseccomp",
    "zlib",
    "bzip2",
    "libunwind",
    "elfutils",
    "xz",
    "zstd",
]
ONLY_THE_LIBRARY = ["-Dcommand=false", "-Dpapi=false"]


def compilers_in(prefix):
    start = " ".join([*CACHE, f"{prefix}/bin/x86_64-conda-linux-gnu-"])
    return {"CC": start + "gcc", "CXX": start + "g++"}


def search_first(file, *folders):
    own = run("patchelf", "--print-rpath", file).stdout.strip()
    run("patchelf", "--force-rpath", "--set-rpath", ":".join([*map(str, folders), own]), file)


def load_with(program, glibc, libraries):
    """Makes the program use this loader and C library, and nothing of the system's."""
    run("patchelf", "--set-interpreter", glibc / "ld-linux-x86-64.so.2", program)
    search_first(program, glibc, libraries)
    loaded = run(program, variables={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    assert f"libc.so.6 => {glibc}/libc.so.6" in loaded
    assert not re.search("=> (/usr)?/lib", loaded)


def test_everything_builds_with_gcc_11_and_runs_on_glibc_2_28():
    tools = from_conda_forge("gcc-11", "gxx_linux-64=11", "sysroot_linux-64=2.28", *LIBRARIES)
    glibc = tools / "x86_64-conda-linux-gnu/sysroot/lib64"
    assert "version 2.28" in run(glibc / "ld-linux-x86-64.so.2", glibc / "libc.so.6").stdout
    variables = compilers_in(tools) | {
        "PKG_CONFIG_LIBDIR": f"{tools}/lib/pkgconfig:{tools}/share/pkgconfig",
        "CXXFLAGS": f"-isystem {tools}/include",
        "LDFLAGS": f"-L{tools}/lib",
    }
    prefix = Path("installed").absolute()
    options = ["-Dtests=disabled", "-Dwerror=true", "-Ddebug=false", "-Doptimization=0"]
    parts = ["-Dlibunwind=enabled", "-Dlibdw=enabled"]
    run("meson", "setup", "build", SOURCE, f"--prefix={prefix}", *options, *parts, variables=variables)
    run("ninja", "-C", "build", "install")

    count_reads = prefix / "bin/count_reads"
    papi = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lpapi"]
    run(*variables["CC"].split(), SOURCE / "examples/count_reads.c", "-o", count_reads, *papi)
    # Its own run path would hide that of the program.
    search_first((prefix / "lib/libpapi.so").resolve(), glibc)
    for name in ("iogauge", "papi_component_avail", "count_reads"):
        load_with(prefix / "bin" / name, glibc, tools / "lib")

    Path("input").write_bytes(bytes(10000))
    assert re.search("READ_BYTES 10000\n.*READ_CALLS 4\n", run(count_reads, "input").stdout)
    active = run(prefix / "bin/papi_component_avail").stdout.partition("Active components")[2]
    assert {"iogauge", "appio"} <= set(re.findall(r"Name: +(\w+)", active))

    built = {"src/iogauge": prefix / "bin/iogauge", "src/libiogauge.so": prefix / "lib/libiogauge.so"}
    mirror = mirror_build(Path("mirror").absolute(), built)
    chosen = ["trap/trapped_run", "trap/attach", "trap/old_kernel", "command/report/", "command/cli/"]
    # Those tests preload a library that needs Debian's glibc into the command.
    left_out = "--except=another_preloaded_library"
    run_tests(mirror, left_out, *COUNTER_AND_SAFETY_TESTS, *(f"--only={name}" for name in chosen))


def test_rhel_8s_own_compiler_is_refused_at_set_up():
    variables = compilers_in(from_conda_forge("gcc-8", "gxx_linux-64=8"))
    said = run("meson", "setup", "build", SOURCE, *ONLY_THE_LIBRARY, variables=variables, status=1).stdout
    assert re.search(r"ERROR: .*gcc 8\.\S+ is too old\. iogauge needs GCC 11 or later", said)


def test_a_new_compiler_with_an_old_library_is_refused_at_set_up():
    """Clang takes its C++ library from the system's GCC."""
    headers = next(from_conda_forge("gcc-8", "gxx_linux-64=8").glob("**/include/c++/8.*"))
    variables = {"CC": "clang", "CXX": "clang++", "CXXFLAGS": f"-nostdinc++ -isystem {headers}"}
    said = run("meson", "setup", "build", SOURCE, *ONLY_THE_LIBRARY, variables=variables, status=1).stdout
    assert re.search(r"ERROR: .*clang \S+ or its C\+\+ library lacks parts of C\+\+20\. iogauge needs GCC 11", said)


def test_a_python_that_is_too_old_gives_way_to_a_newer_one_or_is_refused():
    Path("bin").mkdir()
    for name in ("python3", "python3.12", "python3.11", "python3.10"):
        Path("bin", name).write_text("#!/bin/sh\necho Python 3.6.8\n")
        Path("bin", name).chmod(0o755)
    setup = ["meson", "setup", "build", SOURCE, *ONLY_THE_LIBRARY]
    variables = {"PATH": f"{os.path.abspath('bin')}:/usr/bin:/bin"}
    assert "needs Python 3.10 or later" in run(*setup, variables=variables, status=1).stdout

    Path("bin/python3.11").unlink()
    Path("bin/python3.11").symlink_to(sys.executable)
    assert "Program python3.11 found: YES" in run(*setup, variables=variables).stdout
