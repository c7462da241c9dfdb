"""Using the built product as a user would."""

import csv
import io
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["IOGAUGE_BUILD_ROOT"])
IOGAUGE = BUILD / "src/iogauge"
LIBRARY = BUILD / "src/libiogauge.so"
MPIEXEC = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"]


def skip_all(reason):
    """Ends the program, and so would hide what other tests found. A test that may call it runs alone."""
    print(f"SKIPPED: {reason}", file=sys.stderr, flush=True)
    os._exit(77)


def samples(folder=""):
    path = SOURCE.parent / "shared/samples" / folder
    if not path.is_dir():
        skip_all(f"{path} is absent")
    return path


def mpirun(ranks):
    """Open MPI's launcher, for more ranks than cores and with no network."""
    options = "--allow-run-as-root --oversubscribe --bind-to none"
    settings = "--mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
    return ["mpirun.openmpi", *options.split(), *settings.split(), "-n", str(ranks)]


def run(*command, status=0, variables=None, **options):
    environment = {**os.environ, **(variables or {})}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    if status not in (None, done.returncode):
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done


class Scratch(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def run_here(self, *command, **options):
        return run(*command, cwd=self.dir, **options)

    def rows(self, recording, *options):
        text = self.run_here(IOGAUGE, "report", recording, "--format", "csv", *options).stdout
        return list(csv.DictReader(io.StringIO(text)))

    def written(self, recording, name):
        path = str(self.dir / name)
        return sum(int(row["bytes_written"]) for row in self.rows(recording, "--view", "files") if row["path"] == path)
