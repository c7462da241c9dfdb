"""Real programs print, end and leave files in every mode as they do bare. programs.py has the table of programs."""

import hashlib
import os
import re
import shutil
import stat
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import IOGAUGE, LIBRARY, Scratch, from_conda_forge, run
from programs import DEBIAN, FROM_CONDA_FORGE, LEAKED, TOOLS, WORKLOADS, Seen

# A program that hangs should fail its own test and let the others run.
HANG_SECONDS = 300
SANITIZER_REPORT = re.compile(r"^(\n?={18,}$|==\d+==)", re.MULTILINE)
SANITIZER_SUMMARY = re.compile(r"^SUMMARY: (\w+: .*?)(?: [/(].*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Mode:
    """The words of `prefix` go before the program's command. In them, {dir} stands for the test's folder."""

    name: str
    prefix: tuple
    measures: bool = True
    needs_collecting: bool = False
    traps: bool = False


def under_run(*options):
    return (str(IOGAUGE), "run", "-q", "-o", "{dir}/out", *options, "--")


def preloaded(*variables):
    return ("env", f"LD_PRELOAD={LIBRARY}", *variables)


JOB = ("SLURM_JOB_ID=17", "IOGAUGE_LOCAL_DIR={dir}/local")
BARE = Mode("bare", (), measures=False)
QUICK_MODES = [
    Mode("run", under_run()),
    Mode("run-none", under_run("--level", "none"), measures=False),
    Mode("preload", preloaded("IOGAUGE_OUTPUT={dir}/out")),
    Mode("preload-none", preloaded("IOGAUGE_LEVEL=none"), measures=False),
    Mode("site", preloaded(*JOB), needs_collecting=True),
]
SLOW_MODES = [
    Mode("run-all", under_run("--level", "all")),
    Mode("trap", under_run("--trap"), traps=True),
]


def describe_file(path):
    mode = path.lstat().st_mode
    if stat.S_ISREG(mode):
        content = path.read_bytes()
        return f"{stat.filemode(mode)} {len(content)} {hashlib.sha256(content).hexdigest()[:16]}"
    return f"{stat.filemode(mode)} {os.readlink(path) if stat.S_ISLNK(mode) else ''}"


def split_off_report(stderr):
    """A sanitizer's report holds addresses and process ids, so only its kinds of fault can be compared."""
    start = SANITIZER_REPORT.search(stderr)
    faults = SANITIZER_SUMMARY.findall(stderr)
    return (stderr[: start.start()] if start and faults else stderr), faults


class Differential(Scratch):
    @classmethod
    def setUpClass(cls):
        cls.bin = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        cls.built = set()

    def clean_environment(self):
        """The user's settings and private compilers stay out, so that Debian's programs are the ones tested."""
        variables = {
            "PATH": "/usr/bin:/usr/sbin:/bin:/sbin",
            "HOME": self.dir / "tmp",
            "TMPDIR": self.dir / "tmp",
            "LC_ALL": "C.UTF-8",
            "TZ": "UTC",
            "BIN": self.bin,
            "WORKLOADS": WORKLOADS,
            "TOOLS": TOOLS,
            "LIBRARY": LIBRARY,
        }
        return ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]

    def prepare(self, program):
        for folder, packages in program.conda.items():
            from_conda_forge(folder, *packages)
        if program.build and program.build not in self.built:
            (self.dir / "tmp").mkdir()
            run(*self.clean_environment(), "sh", "-ec", program.build, cwd=self.bin)
            self.built.add(program.build)

    def observe(self, program, mode):
        """Every run gets an empty folder of the same name, because programs print and store their paths."""
        for folder in ("work", "tmp", "local", "out"):
            shutil.rmtree(self.dir / folder, ignore_errors=True)
        for folder in ("work", "tmp", "local"):
            (self.dir / folder).mkdir()
        work = self.dir / "work"
        prefix = [word.replace("{dir}", str(self.dir)) for word in mode.prefix]
        command = [str(word).replace("$BIN", str(self.bin)) for word in program.command]
        done = run(
            *self.clean_environment(),
            *program.launcher,
            *prefix,
            *command,
            status=None,
            cwd=work,
            stdin=subprocess.DEVNULL,
            errors="backslashreplace",
            timeout=HANG_SECONDS,
        )
        stderr, faults = split_off_report(done.stderr)
        files = {str(path.relative_to(work)): describe_file(path) for path in sorted(work.rglob("*"))}
        return {"stderr": stderr, "faults": faults, "status": done.returncode, "stdout": done.stdout, "files": files}

    def check_bare(self, program, bare):
        """Two runs that fail in the same way would agree, so the bare run must first do what the table says."""
        self.assertEqual(bare["status"], program.status, bare)
        self.assertEqual(bare["faults"], [program.fault] if program.fault else [], bare)
        self.assertIn(program.prints, bare["stdout"], bare)
        self.assertIn(program.output, bare["files"], bare)
        self.assertGreater((self.dir / "work" / program.output).stat().st_size, 0)

    def check_recording(self, program, mode):
        if mode.needs_collecting:
            job = [word.replace("{dir}", str(self.dir)) for word in JOB]
            self.run_here("env", *job, IOGAUGE, "collect", "-o", "out")
        output = f"work/{program.output}"
        size = (self.dir / output).stat().st_size
        self.assertEqual(self.written("out", output), size, f"the recorded bytes of {output}")
        # Trapping sees system calls, and MPI's functions are not among them.
        if program.mpi_calls and not mode.traps:
            counted = {row["function"]: int(row["calls"]) for row in self.rows("out", "--view", "mpi")}
            self.assertEqual({name: counted.get(name) for name in program.mpi_calls}, program.mpi_calls)

    def compare(self, program, modes):
        self.prepare(program)
        bare = self.observe(program, BARE)
        self.check_bare(program, bare)
        for mode in modes:
            with self.subTest(mode=mode.name):
                expected = bare
                if mode.traps and program.fault.endswith(LEAKED):
                    # LeakSanitizer cannot work in a traced process, so --trap turns leak checking off.
                    expected = {**bare, "status": 0, "faults": []}
                observed = self.observe(program, mode)
                for part, value in expected.items():
                    self.assertEqual(observed[part], value, f"{part} differs from the bare run's")
                if mode.measures and (mode.traps or program.seen is Seen.ALWAYS):
                    self.check_recording(program, mode)


def with_tests(programs, modes):
    """Each program becomes a test of its own, so that `scripts/test Quick::test_git` runs it alone."""

    def add_to(case):
        for program in programs:
            name = f"test_{program.name}"
            assert not hasattr(case, name), f"two programs are called {program.name}"
            setattr(case, name, lambda self, program=program: self.compare(program, modes))
        return case

    return add_to


@with_tests(DEBIAN, QUICK_MODES)
class Quick(Differential):
    pass


@pytest.mark.full
@with_tests(DEBIAN, SLOW_MODES)
class SlowModes(Differential):
    pass


@pytest.mark.full
@with_tests(FROM_CONDA_FORGE, QUICK_MODES + SLOW_MODES)
class CondaForge(Differential):
    pass
