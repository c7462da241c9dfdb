"""Runs the workloads, and reads their sites back."""

import csv
import io
import os
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

BUILD = Path(os.environ["IOGAUGE_BUILD_ROOT"]).resolve()
IOGAUGE = BUILD / "src/iogauge"
BUILT = BUILD / "tests/stacks"
SOURCES = Path(__file__).resolve().parent / "workloads"


def site(name):
    """The file and line that carry the comment 'site: NAME'."""
    (found,) = (
        (source.name, number)
        for source in SOURCES.iterdir()
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if line.endswith(f" site: {name}")
    )
    return found


class SitesTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.runs = 0

    def new_recording(self):
        self.runs += 1
        self.recording = self.folder / f"recording{self.runs}"
        return self.recording

    def iogauge(self, *arguments, status=0, **variables):
        environment = {**os.environ, "PWD": str(self.folder), **variables}
        done = subprocess.run(
            [IOGAUGE, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def measure(self, options, program, *arguments, **more):
        command = [BUILT / program, *arguments]
        return self.iogauge("run", "-q", "-o", self.new_recording(), *options.split(), "--", *command, **more).stdout

    def report(self, *options, **more):
        return self.iogauge("report", self.recording, "--view", "sites", *options, **more).stdout

    def rows(self, *options):
        return list(csv.DictReader(io.StringIO(self.report("--format", "csv", *options))))

    def row_at(self, name, rows):
        found = [row for row in rows if (Path(row["file"]).name, int(row["line"] or 0)) == site(name)]
        self.assertEqual(len(found), 1, f"{site(name)} in {rows}")
        return found[0]

    def assert_site(self, rows, name, function, calls, size):
        row = self.row_at(name, rows)
        self.assertEqual((row["function"], int(row["calls"]), int(row["bytes"])), (function, calls, size))

    def folded(self, *options):
        weights = Counter()
        for line in self.report("--format", "folded", *options).splitlines():
            stack, weight = re.fullmatch(r"(.+) (\d+)", line).groups()
            weights[stack] += int(weight)
        return weights

    def weight_of(self, ending, weights):
        return sum(weight for stack, weight in weights.items() if f";{stack}".endswith(f";{ending}"))
