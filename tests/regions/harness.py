"""Compiles workloads, runs them under iogauge, and reads their regions and events."""

import json
import os
import subprocess
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
WORKLOADS = Path(__file__).resolve().parent / "workloads"
BUILD = Path(os.environ["BUILD_ROOT"]).resolve()
IOGAUGE = BUILD / "src/iogauge"


def run(*command, status=0, cwd=None, **variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "IOGAUGE_"))}
    environment = kept | {"OMP_WAIT_POLICY": "passive"} | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300)
    if done.returncode != status:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Recorded:
    def __init__(self, directory, output):
        self.directory = directory
        self.output = output
        self.rows = json.loads(self.report("--format", "json"))["regions"]

    def report(self, *options):
        return run(IOGAUGE, "report", self.directory, "--view", "regions", *options)

    def __getitem__(self, name):
        (row,) = (row for row in self.rows if row["name"] == name)
        return row

    def column(self, name):
        return {row["name"]: row[name] for row in self.rows}

    def timelines(self):
        """For each location with events, a list of (seconds, text)."""
        lines = defaultdict(list)
        for line in run(BUILD / "tests/regions/list_events", self.directory).splitlines():
            location, time, kind, detail = line.split("\t")
            lines[location].append((int(time) / 1e9, f"{kind} {detail}"))
        return list(lines.values())

    def events(self):
        return [text for line in self.timelines() for _, text in line]


class Case(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.directory = Path(directory.name)

    @classmethod
    def new_path(cls, name):
        return Path(tempfile.mkdtemp(dir=cls.directory)) / name

    @classmethod
    def compile(cls, compiler, source, *options):
        program = cls.new_path("program")
        strict = ["-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include"]
        run(compiler, *strict, WORKLOADS / source, *options, "-o", program, cwd=cls.directory)
        return program

    def record(self, *command, level="time", status=0, launcher=(), **variables):
        directory = self.new_path("recording")
        measured = [IOGAUGE, "run", "-q", "--level", level, "-o", directory, "--", *command]
        return Recorded(directory, run(*launcher, *measured, status=status, cwd=directory.parent, **variables))

    def assert_has(self, row, **expected):
        self.assertEqual({name: row[name] for name in expected}, expected)
