"""Compiles workloads, runs them under iogauge, and reads their regions and events."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import BUILD, IOGAUGE, SOURCE, Scratch, run

WORKLOADS = SOURCE / "tests/library/regions/workloads"


def build(folder, compiler, source, *options):
    program = Path(tempfile.mkdtemp(dir=folder)) / "program"
    strict = ["-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include"]
    run(compiler, *strict, WORKLOADS / source, *options, "-o", program, cwd=folder)
    return program


class Recorded:
    def __init__(self, directory, output):
        self.directory = directory
        self.output = output
        self.rows = json.loads(self.report("--format", "json"))["regions"]

    def report(self, *options):
        return run(IOGAUGE, "report", self.directory, "--view", "regions", *options).stdout

    def __getitem__(self, name):
        (row,) = (row for row in self.rows if row["name"] == name)
        return row

    def column(self, name):
        return {row["name"]: row[name] for row in self.rows}

    def timelines(self):
        """For each location with events, a list of (seconds, text)."""
        lines = defaultdict(list)
        for line in run(BUILD / "tests/library/regions/list_events", self.directory).stdout.splitlines():
            location, time, kind, detail = line.split("\t")
            lines[location].append((int(time) / 1e9, f"{kind} {detail}"))
        return list(lines.values())

    def events(self):
        return [text for line in self.timelines() for _, text in line]


class Case(Scratch):
    def new_path(self, name):
        return Path(tempfile.mkdtemp(dir=self.dir)) / name

    def compile(self, *arguments):
        return build(self.dir, *arguments)

    def record(self, *command, level="time", status=0, launcher=(), **variables):
        directory = self.new_path("recording")
        measured = [IOGAUGE, "run", "-q", "--level", level, "-o", directory, "--", *command]
        return Recorded(
            directory, run(*launcher, *measured, status=status, cwd=directory.parent, variables=variables).stdout
        )

    def assert_has(self, row, **expected):
        self.assertEqual({name: row[name] for name in expected}, expected)
