#!/usr/bin/env python3
"""Runs clang-tidy once over each source file of the project. Usage: tidy.py BUILD_DIR [FILE...]"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def compile_commands(build: Path) -> dict[Path, dict[str, str]]:
    """One for each file, though some are built several ways, and none for generated or Fortran code."""
    entries = {
        (build / entry["file"]).resolve(): entry for entry in json.loads((build / "compile_commands.json").read_text())
    }
    # PAPI's own makefile compiles this one.
    vector = ROOT / "component/vector.c"
    for papi in build.glob("component/*.p/src"):
        headers = r"-DOSLOCK=\"linux-lock.h\" -DOSCONTEXT=\"linux-context.h\""
        flags = f"-isystem {papi} -I{ROOT}/include -D_GNU_SOURCE -DPAPI_NUM_COMP=5 {headers}"
        entries[vector] = {"directory": str(build), "file": str(vector), "command": f"cc {flags} -c {vector}"}
    return {
        file: entry
        for file, entry in entries.items()
        if file.suffix in (".c", ".cpp") and build not in file.parents and "subprojects" not in file.parts
    }


def main() -> int:
    commands = compile_commands(Path(sys.argv[1]).resolve())
    files = [Path(name).resolve() for name in sys.argv[2:]] or list(commands)
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def is_clean(file: Path) -> bool:
            command = ["clang-tidy", "--quiet", "-p", database, "--extra-arg=-w", str(file)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return 0 if all(list(pool.map(is_clean, files))) else 1


if __name__ == "__main__":
    sys.exit(main())
