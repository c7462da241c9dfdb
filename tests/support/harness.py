"""Using the built product as a user would."""

import csv
import fcntl
import io
import os
import shutil
import subprocess
import tempfile
import unittest
from contextlib import contextmanager
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
DATA = SOURCE / "tests/data"
BUILD = SOURCE / os.environ.get("IOGAUGE_BUILD_DIR", "build")
IOGAUGE = BUILD / "src/iogauge"
LIBRARY = BUILD / "src/libiogauge.so"
# With these, a script finds the Python package, and that finds the build's command and libpapi.
PYTHON_PACKAGE = {
    "PYTHONPATH": str(SOURCE / "python"),
    "LD_LIBRARY_PATH": str(BUILD / "component"),
    "IOGAUGE_COMMAND": str(IOGAUGE),
}
MPIEXEC = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"]
# MPICH's ranks spin while they wait, so its tests run alone.
MPI_MARKS = {"mpich": [pytest.mark.needs("mpich"), pytest.mark.alone], "openmpi": [pytest.mark.needs("openmpi")]}


def darshan_samples():
    """Most of these logs were made by others, so they are kept beside the repository."""
    path = SOURCE.parent / "shared/samples/darshan"
    if not path.is_dir():
        pytest.skip("../shared/samples/darshan IS ABSENT, so nothing was checked against real Darshan logs")
    return path


def from_conda_forge(folder, *packages):
    """Installs what Debian lacks into a folder of .tools, once. Only tests that are marked `full` may call it."""
    prefix = SOURCE / ".tools" / folder
    prefix.parent.mkdir(exist_ok=True)
    with open(prefix.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "conda-meta").is_dir():
            if not shutil.which("micromamba"):
                pytest.fail(f"install micromamba, so that this test can fetch {packages[0]} from conda-forge")
            run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
    return prefix


def from_debian(folder, *packages):
    """Unpacks servers into a folder of .tools, once. Installing them would start them, on every network."""
    prefix = SOURCE / ".tools" / folder
    prefix.parent.mkdir(exist_ok=True)
    if not prefix.is_dir():
        with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
            run("apt-get", "download", *packages, cwd=scratch)
            for package in Path(scratch).glob("*.deb"):
                run("dpkg-deb", "--extract", package, f"{scratch}/unpacked")
            Path(scratch, "unpacked").rename(prefix)
    return prefix


def mpirun(ranks, pml="ob1", btl="self,vader"):
    """Open MPI's launcher, for more ranks than cores and with no network."""
    options = "--allow-run-as-root --oversubscribe --bind-to none"
    settings = f"--mca mpi_yield_when_idle 1 --mca pml {pml} --mca btl {btl}"
    loopback = "--mca oob_tcp_if_include lo --mca btl_tcp_if_include lo"
    return ["mpirun.openmpi", *options.split(), *settings.split(), *loopback.split(), "-n", str(ranks)]


def launcher(mpi, ranks=2):
    return [*MPIEXEC, "-n", str(ranks)] if mpi == "mpich" else mpirun(ranks)


def only_with(mpi):
    """Narrows the fixture `mpi` of a test to one MPI."""
    return pytest.mark.parametrize("mpi", [pytest.param(mpi, marks=MPI_MARKS[mpi])])


def run(*command, status=0, variables=None, **options):
    environment = {**os.environ, **(variables or {})}
    done = subprocess.run(
        command, env=environment, capture_output=True, **{"text": True, "errors": "surrogateescape", **options}
    )
    if status not in (None, done.returncode):
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done


def peak_memory_of(*command, **options):
    """In bytes. RUSAGE_CHILDREN would give the peak of all that earlier tests ran as well."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return usage.ru_maxrss * 1024


class Scratch(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    @contextmanager
    def subTest(self, *message, **parameters):
        """pytest would not say which round of a loop failed."""
        try:
            yield
        except Exception as error:
            error.add_note(f"in the round {message or ''}{parameters or ''}")
            raise

    def run_here(self, *command, **options):
        return run(*command, cwd=self.dir, **options)

    def rows(self, recording, *options):
        text = self.run_here(IOGAUGE, "report", recording, "--format", "csv", *options).stdout
        return list(csv.DictReader(io.StringIO(text)))

    def written(self, recording, name):
        path = str(self.dir / name)
        return sum(int(row["bytes_written"]) for row in self.rows(recording, "--view", "files") if row["path"] == path)
