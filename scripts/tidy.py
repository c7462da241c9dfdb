#!/usr/bin/env python3
"""Runs clang-tidy once over each source file of the project. Usage: tidy.py BUILD_DIR [FILE...]"""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BATCH = 20


def compile_commands(build: Path) -> dict[Path, dict[str, str]]:
    """One for each file, though some are built several ways, and none for generated or Fortran code."""
    entries = {
        (build / entry["file"]).resolve(): entry for entry in json.loads((build / "compile_commands.json").read_text())
    }
    for joined in [file for file in entries if "-unity" in file.name]:
        for name in re.findall("#include<(.*)>", joined.read_text()):
            entries[(build / name).resolve()] = entries[joined]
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


def flags_of(entry: dict[str, str]) -> tuple[str, ...]:
    """Those that give a file its meaning, so that files of different targets can have the same."""
    words = shlex.split(entry["command"])
    return tuple(
        word
        for before, word in itertools.pairwise(words)
        if before == "-isystem"
        or (
            word.startswith(("-I", "-D", "-U", "-std", "-isystem", "-fno-", "-pthread", "-O"))
            and not word.endswith(".p")
        )
    )


def run(build: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)


def findings_in(build: Path, files: list[Path], flags: tuple[str, ...]) -> str:
    """Most of clang-tidy's time goes to the same system headers, so files whose names do not clash are read as one."""
    if not files:
        return ""
    apart: list[Path] = []
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        together = files
        while len(together) > 1:
            Path(joined.name).write_text("".join(f'#include "{file}" // NOLINT\n' for file in together))
            parsed = run(build, "clang++", "-fsyntax-only", "-w", "-ferror-limit=0", *flags, joined.name)
            if parsed.returncode == 0:
                break
            clashing = [
                file for file in together[1:] if re.search(rf"{re.escape(str(file))}:[0-9:]+ error", parsed.stderr)
            ]
            apart += clashing or together[len(together) // 2 :]
            together = [file for file in files if file not in apart]
        source = joined.name if len(together) > 1 else str(together[0])
        result = run(build, "clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", source, "--", "-w", *flags)
    return (result.stdout or result.stderr if result.returncode != 0 else "") + findings_in(build, apart, flags)


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    commands = compile_commands(build)
    groups: dict[tuple[tuple[str, ...], str], list[Path]] = defaultdict(list)
    for file in sorted([Path(name).resolve() for name in sys.argv[2:]] or commands):
        if file not in commands:
            print(f"SKIPPED: clang-tidy on {file}, which is no C or C++ source of the build", file=sys.stderr)
            continue
        # C is quick anyway. Tests' headers are named alike from folder to folder.
        is_alone = file.suffix == ".c" or "workloads" in file.parts
        groups[
            flags_of(commands[file]), str(file if is_alone else file.parent if ROOT / "tests" in file.parents else "")
        ].append(file)
    batches = [
        (files[first : first + BATCH], flags)
        for (flags, _), files in groups.items()
        for first in range(0, len(files), BATCH)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        longest_first = sorted(batches, key=lambda batch: -len(batch[0]))
        findings = "".join(pool.map(lambda batch: findings_in(build, *batch), longest_first))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
