#!/usr/bin/env python3
"""Fuzzes the reader and the reports under ASan and UBSan. Usage: fuzz.py BUILD_DIR SOURCE...

An input that fails is left in BUILD_DIR/tests/report/fuzz, beside the fuzzer that can run it again.
"""

import os
import shutil
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS = 30
FLAGS = ["-std=c++20", "-O1", "-gline-tables-only", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
SEEDS = {
    "files": ([], "write 100 a write 3000 b.tmp fork read 10 a read 20 /etc/passwd"),
    "trapped": (["--trap"], "write 100 a read 10 a"),
    "untimed": (["--level", "count", "--max-files", "2"], "write 1 a write 2 b write 3 c"),
}


def build_fuzzer(build: Path, sources: list[str], work: Path) -> Path:
    includes = [f"-I{folder}" for folder in (ROOT / "src", ROOT / "include", build / "events")]
    compiler = [*filter(None, [shutil.which("ccache")]), "clang++", *FLAGS]

    def compile_one(source: str) -> Path:
        output = work / f"{Path(source).parent.name}_{Path(source).stem}.o"
        subprocess.run([*compiler, "-D_GLIBCXX_ASSERTIONS", *includes, "-c", source, "-o", output], check=True)
        return output

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, sources))
    subprocess.run([*compiler, *objects, "-lfmt", "-o", work / "fuzzer"], check=True)
    return work / "fuzzer"


def used_part(file: Path) -> bytes:
    content = file.read_bytes()
    (used,) = struct.unpack_from("<Q", content, 16)
    return content[:used]


def write_seeds(build: Path, scratch: Path) -> Path:
    corpus = scratch / "corpus"
    corpus.mkdir()
    use_files = build / "tests/report/use_files"
    runs = {name: [*options, "--", use_files, *actions.split()] for name, (options, actions) in SEEDS.items()}
    runs["streams"] = ["--", "sh", "-c", "sed -n 1p /etc/passwd >line; kill -9 $$"]
    subprocess.run(["mpicc.mpich", "-o", scratch / "mpi_seed", ROOT / "tests/report/mpi_seed.c"], check=True)
    runs["mpi"] = ["--max-files", "8", "--", scratch / "mpi_seed"]
    for name, arguments in runs.items():
        subprocess.run([build / "src/iogauge", "run", "-q", "-o", name, *arguments], cwd=scratch, check=False)
        (corpus / name).write_bytes(b"".join(used_part(file) for file in sorted((scratch / name).iterdir())))
    return corpus


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    work = build / "tests/report/fuzz"
    work.mkdir(exist_ok=True)
    fuzzer = build_fuzzer(build, sys.argv[2:], work)
    with tempfile.TemporaryDirectory() as scratch:
        limits = [f"-max_total_time={SECONDS}", "-timeout=60", "-malloc_limit_mb=64", "-max_len=40000"]
        options = ["-seed=1", "-verbosity=0", "-print_funcs=0", "-print_final_stats=1", f"-artifact_prefix={work}/"]
        corpus = write_seeds(build, Path(scratch))
        return subprocess.run([fuzzer, *limits, *options, corpus], cwd=scratch, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
