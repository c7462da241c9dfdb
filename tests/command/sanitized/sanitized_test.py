"""Builds with Clang, runs the command's tests under ASan and UBSan, and fuzzes its readers.

An input that fails is left in BUILD/sanitized, beside the fuzzers that can run it again. IOGAUGE_FUZZ_SECONDS sets how
long each reader is fuzzed.
"""

import json
import os
import shutil
import struct
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, IOGAUGE, SOURCE, Scratch, run

SANITIZED = BUILD / "sanitized"
FUZZ_SECONDS = os.environ.get("IOGAUGE_FUZZ_SECONDS", "40")
# These need no command, bound its memory, or give it no room for the sanitizer's own.
LEFT_OUT = (
    "papi",
    "mpi",
    "property",
    "units",
    "source_tree",
    "completion",
    "safety",
    "full-disk",
    "hardening",
    "Other",
)


def build(folder, options, targets):
    cache = "ccache " if shutil.which("ccache") else ""
    compilers = {"CC": f"{cache}clang", "CXX": f"{cache}clang++"}
    common = ["-Dpapi=false", "-Dtests=disabled", "-Dwerror=true", "-Ddebug=false"]
    again = ["--reconfigure"] if (folder / "build.ninja").exists() else []
    run("meson", "setup", *again, folder, SOURCE, *common, *options, variables=compilers)
    run("ninja", "--quiet", "-C", folder, *targets)


def setUpModule():
    flags = "-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only -D_GLIBCXX_ASSERTIONS"
    options = ["-Dfuzzers=true", "-Db_sanitize=address,undefined", "-Db_lundef=false", "-Doptimization=1"]
    fuzzers = [f"tests/sanitized/fuzz_{name}" for name in ("darshan", "recording", "traces")]
    build(SANITIZED, [*options, f"-Dcpp_args={flags}"], ["src/iogauge", *fuzzers])


class Sanitized(Scratch):
    def mirror(self, replaced, replacement):
        """The usual build tree, with one file in the place of another."""
        mirror = self.dir  # Meson gives some tests paths that start from the working directory
        run("cp", "-rs", *(BUILD / part for part in ("src", "tests", "examples", "component")), mirror)
        for name, file in {"src/iogauge": IOGAUGE, replaced: replacement}.items():
            (mirror / name).unlink()
            shutil.copy(file, mirror / name)
        return mirror

    def run_tests(self, mirror, is_wanted, **variables):
        tests = json.loads((BUILD / "meson-info/intro-tests.json").read_text())
        tests = [test for test in tests if test["suite"] == ["iogauge"] and is_wanted(test["name"])]
        self.assertTrue(tests)

        def mirrored(word):
            return word if ".." in Path(word).parts else word.replace(str(BUILD), str(mirror))

        def run_test(test):
            own = {name: mirrored(value) for name, value in test["env"].items()}
            settings = {**own, **variables, "IOGAUGE_TEST_OVERLAY": str(mirror)}
            return self.run_here(*map(mirrored, test["cmd"]), variables=settings, status=None)

        with ThreadPoolExecutor(2) as pool:
            for test, done in zip(tests, pool.map(run_test, tests), strict=True):
                with self.subTest(test["name"]):
                    print(test["name"], "was SKIPPED" if done.returncode == 77 else "ran")
                    self.assertIn(done.returncode, (0, 77), done.stdout[-3000:] + done.stderr[-3000:])

    def test_the_commands_tests(self):
        mirror = self.mirror("src/iogauge", SANITIZED / "src/iogauge")
        # A test that expects a failure would take a sanitizer's for it.
        logged = f"log_path={self.dir}/finding"
        options = {"ASAN_OPTIONS": f"{logged}:detect_leaks=0:verify_asan_link_order=0", "UBSAN_OPTIONS": logged}
        self.run_tests(mirror, lambda name: not any(word in name for word in LEFT_OUT), **options)
        self.assertEqual([file.read_text() for file in self.dir.glob("finding*")], [])

    def test_the_library_built_with_clang(self):
        build(BUILD / "clang", ["-Dcommand=false", "-Doptimization=1"], ["all"])
        mirror = self.mirror("src/libiogauge.so", BUILD / "clang/src/libiogauge.so")
        self.run_tests(mirror, lambda name: name in ("oracle", "run-entry-points", "run-safety", "run-safety-all"))


def used_part(file):
    content = file.read_bytes()
    return content[: struct.unpack_from("<Q", content, 16)[0]]


def without_libraries(recording):
    """Unpacking libc's debugging information for each input would take most of the time."""
    return recording.replace(b"libc.so.6", b"libc.so.0").replace(b"libiogauge.so", b"libiogauge.no")


def with_small_block(clog2):
    """Most changes to a block of the usual size would fall on its padding."""
    preamble, block, table = clog2[:1024], clog2[1024:66560], clog2[66560:]
    size = len(block.rstrip(b"\0")) + 1024
    return preamble.replace(b"65536", b"%05d" % size).replace(b"66560", b"%05d" % (1024 + size)) + block[:size] + table


class Fuzzing(Scratch):
    def setUp(self):
        super().setUp()
        self.corpus = self.dir / "corpus"
        self.corpus.mkdir()

    def fuzz(self, name, longest):
        limits = [f"-max_total_time={FUZZ_SECONDS}", "-timeout=60", "-malloc_limit_mb=256", f"-max_len={longest}"]
        options = [
            "-seed=1",
            "-entropic=0",  # its bookkeeping would take half of the time
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
            f"-artifact_prefix={SANITIZED}/",
        ]
        # Each input is written to a file, which on a disk takes ten times as long as reading it.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
            done = run(SANITIZED / f"tests/sanitized/fuzz_{name}", *limits, *options, self.corpus, cwd=memory)
        print(name, *(line for line in done.stderr.splitlines() if "executed_units" in line))

    def record_seeds(self):
        use_files = BUILD / "tests/report/use_files"
        self.run_here("mpicc.mpich", "-o", "mpi_seed", SOURCE / "tests/sanitized/mpi_seed.c")
        runs = {
            "files": ["--", use_files, *"write 100 a write 3000 b.tmp fork read 10 a".split()],
            "trapped": ["--trap", "--", use_files, "write", "100", "a"],
            "untimed": ["--level=count", "--max-files=2", "--", use_files, *"write 1 a write 2 b write 3 c".split()],
            "streams": ["--level=log", "--", "sh", "-c", "sed -n 1p /etc/passwd >line; kill -9 $$"],
            "mpi": ["--level=log_detailed", "--max-files=8", "--", "./mpi_seed"],
            "states": ["--level=all", "--", BUILD / "examples/states"],
        }
        for name, arguments in runs.items():
            self.run_here(IOGAUGE, "run", "-q", "--no-pack", "-o", name, *arguments, status=None)
        return list(runs)

    def test_recordings(self):
        for name in self.record_seeds():
            files = sorted((self.dir / name).iterdir())
            (self.corpus / name).write_bytes(without_libraries(b"".join(map(used_part, files))))
        self.run_here(IOGAUGE, "run", "-q", "-o", self.corpus, "--level=log", "--", "sh", "-c", "echo | cat")
        self.fuzz("recording", 40000)

    def test_darshan_logs(self):
        self.run_here(sys.executable, SOURCE / "tests/darshan/logs_test.py", "--seeds", self.corpus)
        self.fuzz("darshan", 20000)

    def test_clog2_and_tlog_files(self):
        self.record_seeds()
        for name in ("mpi", "states"):
            for layout in ("clog2", "tlog", "tlog-classic"):
                self.run_here(IOGAUGE, "export", name, "--to", layout, "-o", self.corpus / f"{name}.{layout}")
            seed = self.corpus / f"{name}.clog2"
            seed.write_bytes(with_small_block(seed.read_bytes()))
            self.run_here(IOGAUGE, "report", seed)
        self.fuzz("traces", 12000)


if __name__ == "__main__":
    unittest.main()
