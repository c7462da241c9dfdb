#!/usr/bin/env python3
"""Builds libpapi and PAPI's tools, with this component, in a copy of PAPI's unpatched source."""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

COMPONENT = Path(__file__).resolve().parent
INCLUDE = COMPONENT.parent / "include"
OWN_FILES = ("vector.c", "Rules.iogauge", "appio/Rules.appio")
FORTRAN_HEADERS = {"fpapi.h": "-c", "f77papi.h": "-f77", "f90papi.h": "-f90"}
OUTPUT_FOLDERS = (".", "utils", "sde_lib", "libpfm4/lib")


def version(source: Path) -> str:
    """Major and minor, which make up the soname."""
    header = source / "papi.h"
    text = header.read_text(errors="replace") if header.is_file() else ""
    found = re.search(r"define\s+PAPI_VERSION\s+PAPI_VERSION_NUMBER\((\d+),\s*(\d+)", text)
    if not found:
        sys.exit(f"{source}: not PAPI's source, since it has no papi.h with a version; check -Dpapi_source")
    return f"{found[1]}.{found[2]}"


def compile_papi(options: argparse.Namespace, tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(options.source, tree, symlinks=True)
    for name in OWN_FILES:
        target = tree / "components/iogauge" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(COMPONENT / name, target)

    libdir = options.library.resolve().parent
    variables = os.environ | {"IOGAUGE_LIBDIR": str(libdir), "IOGAUGE_INCLUDEDIR": str(INCLUDE), "CC": options.cc}
    log = tree / "build.log"

    def run(*command: str) -> None:
        with log.open("a") as output:
            status = subprocess.run(command, cwd=tree, env=variables, stdout=output, stderr=output, check=False)
        if status.returncode != 0:
            last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-30:])
            sys.exit(f"{last_lines}\nbuilding PAPI failed at `{command[0]}`; the whole log is {log}")

    # PAPI's own appio would clash with the vector of that name here.
    kept = [name for name in options.components.split() if name not in ("appio", "sde")]
    run(
        "./configure",
        f"--with-components={' '.join(['iogauge', 'iogauge/appio', 'sde', *kept])}",
        "--with-static-lib=no",
        "--with-shlib-tools",
        "--with-tests=",
        # From 7.1, PAPI leaves out its Fortran interface unless a compiler is named. That interface is written in C and
        # nothing that is built here is Fortran, so any name will do.
        "F77=false",
        *([f"--with-pfm-prefix={options.pfm_prefix}"] if options.pfm_prefix else []),
    )
    # configure runs this script with /usr/bin/perl, and silently leaves empty headers if Perl is elsewhere.
    if (tree / "maint/genpapifdef.pl").is_file():
        for header, dialect in FORTRAN_HEADERS.items():
            run("sh", "-c", f"perl maint/genpapifdef.pl {dialect} >{header}")
    jobs = f"-j{os.cpu_count()}"
    if not options.pfm_prefix:
        run("make", jobs, "-C", "libpfm4/lib")
    # These replace PAPI's absolute run paths with relative ones.
    run_path = rf"\$$ORIGIN:\$$ORIGIN/{options.libdir_from_bindir}"
    # PAPI's timers are in librt before glibc 2.34.
    libraries = "-ldl -lrt -pthread"
    overrides = (
        "CC_SHR=$(CC) -fPIC -DPIC -shared -Wl,-soname,$(VLIB)",
        f"LDFLAGS={libraries} -Wl,--enable-new-dtags,-rpath,{run_path} -Wl,-rpath-link,{libdir}:{tree}/libpfm4/lib",
    )
    run("make", jobs, "shared", "libsde", *overrides)
    # The tools link the support library of PAPI's tests, whose Fortran part they do not need.
    run("make", jobs, "utils", "F77=", "ENABLE_FORTRAN=no", *overrides)


def link(path: Path, target: str) -> None:
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def build(options: argparse.Namespace) -> None:
    tree = options.work.resolve() / "src"
    # Every change to libiogauge.so leads here, but only these inputs are compiled into libpapi.
    inputs = [Path(__file__), INCLUDE / "iogauge/provider.h", *(COMPONENT / name for name in OWN_FILES)]
    fingerprint = hashlib.sha256(repr(sys.argv).encode() + b"".join(path.read_bytes() for path in inputs)).hexdigest()
    stamp = tree / "iogauge.stamp"
    if not stamp.exists() or stamp.read_text() != fingerprint:
        compile_papi(options, tree)
        stamp.write_text(fingerprint)

    for output in options.outputs:
        built = next((path for folder in OUTPUT_FOLDERS if (path := tree / folder / output.name).exists()), None)
        if built is None:
            sys.exit(f"this release of PAPI did not make {output.name}; the log of its build is {tree / 'build.log'}")
        # A rename leaves a running program its old copy. Headers keep their time, so that nothing is compiled again.
        copy = shutil.copy2 if output.suffix in (".h", ".hpp") else shutil.copy
        Path(copy(built, tree / "output.new")).replace(output)
    # With these, the build tree's folder works like an installed lib/.
    folder = options.outputs[0].parent
    link(folder / "libpapi.so", options.outputs[0].name)
    link(folder / "libiogauge.so", os.path.relpath(options.library, folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("version", "build"))
    parser.add_argument("source", type=Path, help="PAPI's src folder")
    parser.add_argument("--work", type=Path)
    parser.add_argument("--library", type=Path, help="libiogauge.so")
    parser.add_argument("--libdir-from-bindir")
    parser.add_argument("--pfm-prefix", help="empty for PAPI's bundled libpfm4")
    parser.add_argument("--cc")
    parser.add_argument("--components", help="further ones, separated by spaces")
    parser.add_argument("--outputs", type=Path, nargs="+")
    options = parser.parse_args()
    if options.action == "version":
        print(version(options.source))
    else:
        build(options)


if __name__ == "__main__":
    main()
