"""Builds with Clang, runs the command's tests under ASan and UBSan, and fuzzes its readers.

An input that fails is left in BUILD/sanitized, beside the fuzzers that can run it again. IOGAUGE_FUZZ_SECONDS sets how
long each reader is fuzzed.
"""

import os
import shutil
import sqlite3
import struct
import sys
import tempfile

import pytest
from harness import BUILD, DATA, IOGAUGE, SOURCE, Scratch, run
from other_builds import COUNTER_AND_SAFETY_TESTS, mirror_build, run_tests

pytestmark = [pytest.mark.full, pytest.mark.alone]

SANITIZED = BUILD / "sanitized"
FUZZ_SECONDS = os.environ.get("IOGAUGE_FUZZ_SECONDS", "40")
# These need no command, bound its memory, or give it no room for the sanitizer's own.
LEFT_OUT = (
    "library/papi",
    "library/mpi",
    "nodes_test",
    "merging_test",
    "library/hardening",
    "mpi_trace",
    "mpi_sites",
    "WithMpi",
    "compat/mpe",
    "core/model/property",
    "core/model/units",
    "source_tree",
    "completion",
    "safety_test",
    "walking_test",
    "full_disk",
    "takes_no_memory",
    "OtherPrograms",
    "OtherUsers",
    # This measures the command itself, and rightly finds that the sanitizer's own system calls bypass the wrappers.
    "both_recordings_hold_the_command",
    # This crashes a reader on purpose, which ASan would report as a finding.
    "a_reader_that_crashes",
    # This installs the build, which a mirror of it cannot do.
    "the_plug_in_loses_nothing",
)


def build(folder, options, targets):
    cache = "ccache " if shutil.which("ccache") else ""
    compilers = {"CC": f"{cache}clang", "CXX": f"{cache}clang++"}
    common = ["-Dpapi=false", "-Dtests=disabled", "-Dwerror=true", "-Ddebug=false"]
    # Meson 1.0's `setup --reconfigure` would keep the compiler's old flags.
    step = ["configure", folder] if (folder / "build.ninja").exists() else ["setup", folder, SOURCE]
    run("meson", *step, *common, *options, variables=compilers)
    run("ninja", "--quiet", "-C", folder, *targets)


def setUpModule():
    flags = "-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only -D_GLIBCXX_ASSERTIONS"
    # The check of virtual tables writes 16 bytes to a pipe, which the kernel would add to the measured job's bytes.
    flags += " -fno-sanitize=vptr"
    options = ["-Dfuzzers=true", "-Db_sanitize=address,undefined", "-Db_lundef=false", "-Doptimization=1"]
    fuzzers = [f"tests/command/sanitized/fuzz_{name}" for name in ("darshan", "jobs", "recording", "traces")]
    build(SANITIZED, [*options, f"-Dcpp_args={flags}"], ["src/iogauge", *fuzzers])


class Sanitized(Scratch):
    def test_the_commands_tests(self):
        mirror = mirror_build(self.dir / "build", {"src/iogauge": SANITIZED / "src/iogauge"})
        # A test that expects a failure would take a sanitizer's for it.
        logged = f"log_path={self.dir}/finding"
        options = {"ASAN_OPTIONS": f"{logged}:detect_leaks=0:verify_asan_link_order=0", "UBSAN_OPTIONS": logged}
        run_tests(mirror, *(f"--except={pattern}" for pattern in LEFT_OUT), **options)
        self.assertEqual([file.read_text() for file in self.dir.glob("finding*")], [])

    def test_the_library_built_with_clang(self):
        build(BUILD / "clang", ["-Dcommand=false", "-Doptimization=1"], ["all"])
        mirror = mirror_build(self.dir / "build", {"src/libiogauge.so": BUILD / "clang/src/libiogauge.so"})
        run_tests(mirror, "--only=oracle_test", *COUNTER_AND_SAFETY_TESTS)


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
            done = run(SANITIZED / f"tests/command/sanitized/fuzz_{name}", *limits, *options, self.corpus, cwd=memory)
        print(name, *(line for line in done.stderr.splitlines() if "executed_units" in line))

    def record_seeds(self):
        use_files = BUILD / "tests/command/report/use_files"
        self.run_here("mpicc.mpich", "-o", "mpi_seed", SOURCE / "tests/command/sanitized/mpi_seed.c")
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
        for released in DATA.glob("recordings/*"):
            files = sorted(released.glob("*.iog"))
            content = files[0].read_bytes() if "@" in files[0].name else b"".join(map(used_part, files))
            (self.corpus / released.name).write_bytes(without_libraries(content))
        self.fuzz("recording", 40000)

    def test_databases_of_jobs(self):
        self.run_here(IOGAUGE, "run", "-q", "-o", "slow", "--", "dd", "if=/dev/zero", "of=out", "bs=1", "count=300000")
        seed = self.corpus / "jobs.db"
        self.run_here(IOGAUGE, "jobs", "add", "-d", seed, "slow", DATA / "recordings")
        # Most changes to pages of the usual size would fall on their free space.
        database = sqlite3.connect(seed)
        database.executescript("PRAGMA page_size = 512; VACUUM")
        database.close()
        self.run_here(IOGAUGE, "jobs", "report", "-d", seed)
        self.fuzz("jobs", 20000)

    def test_darshan_logs(self):
        self.run_here(
            sys.executable,
            SOURCE / "tests/command/darshan/logs_test.py",
            self.corpus,
            variables={"PYTHONPATH": str(SOURCE / "tests/support")},
        )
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
