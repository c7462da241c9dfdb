"""Building, starting and profiling the programs of both benchmarks."""

import json
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
DEFAULT_BUILD = HERE.parents[1] / "build"
# The python3 on PATH may be a version manager's script, whose own I/O would be measured too.
PYTHON = "/usr/bin/python3"
# Open MPI's own MPI-IO cannot open files under some names, so ROMIO is used.
MPIRUN = shlex.split(
    "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1"
    " --mca btl self,vader --mca oob_tcp_if_include lo --mca io romio321"
)
LIBRARIES = {"hdf5": ["hdf5-openmpi", "ompi-c"], "pnetcdf": ["pnetcdf", "ompi-c"], "mpi": ["ompi-c"]}

Command = Sequence[str | Path]


class CommandError(Exception):
    """A program could not be built or run, or it gave a wrong result."""


@dataclass(frozen=True)
class Finding:
    kind: str
    seconds: float
    evidence: str
    advice: str


@dataclass(frozen=True)
class Report:
    health: str
    headline: str
    elapsed_seconds: float
    findings: list[Finding]


def output_of(command: Command, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    except OSError as error:
        raise CommandError(f"cannot run '{command[0]}': {error.strerror}") from error
    if done.returncode != 0:
        words = shlex.join(map(str, command))[:1000]
        raise CommandError(f"{words} ended with {done.returncode}:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    return done.stdout


def build(name: str, folder: Path) -> list[str]:
    """Builds a source file of programs/ in the folder, and returns the command that runs it."""
    source = PROGRAMS / name
    program = folder / source.stem
    if source.suffix == ".py":
        return [PYTHON, str(source)]
    if source.suffix == ".java":
        output_of(["javac", "-d", folder, source])
        return ["java", "-cp", str(folder), source.stem]
    compiler = {".c": "gcc -O2", ".cpp": "g++ -O2", ".f90": "gfortran -O2", ".rs": "rustc -O"}[source.suffix]
    libraries = LIBRARIES.get(name.partition("_")[0])
    flags = output_of(["pkg-config", "--cflags", "--libs", *libraries]).split() if libraries else []
    output_of([*compiler.split(), "-g", source, *flags, "-o", program])
    return [str(program)]


def launcher(ranks: int) -> list[str]:
    return [*MPIRUN, "-n", str(ranks)] if ranks else []


def recorder(iogauge: Path, recording: Path) -> Command:
    return [iogauge, "run", "-q", "-o", recording, "--"]


def report_of(iogauge: Path, recording: Path) -> Report:
    report = json.loads(output_of([iogauge, "report", recording, "--view", "findings", "--format", "json"]))
    verdict = report["verdict"][0]
    findings = [Finding(row["kind"], row["seconds"] or 0, row["evidence"], row["advice"]) for row in report["findings"]]
    return Report(verdict["health"], verdict["headline"], report["totals"][0]["elapsed_seconds"], findings)
