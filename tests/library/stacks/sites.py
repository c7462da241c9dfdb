"""Runs the workloads, and reads their sites back."""

import re
from collections import Counter
from pathlib import Path

from harness import BUILD, IOGAUGE, SOURCE, Scratch

BUILT = BUILD / "tests/library/stacks"
SOURCES = SOURCE / "tests/library/stacks/workloads"


def site(name):
    """The file and line that carry the comment 'site: NAME'."""
    (found,) = (
        (source.name, number)
        for source in SOURCES.iterdir()
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if line.endswith(f" site: {name}")
    )
    return found


class SitesTest(Scratch):
    runs = 0

    def new_recording(self):
        self.runs += 1
        self.recording = self.dir / f"recording{self.runs}"
        return self.recording

    def iogauge(self, *arguments, status=0, **variables):
        return self.run_here(IOGAUGE, *arguments, status=status, variables={"PWD": str(self.dir), **variables})

    def measure(self, options, program, *arguments, **more):
        command = [BUILT / program, *arguments]
        return self.iogauge("run", "-q", "-o", self.new_recording(), *options.split(), "--", *command, **more).stdout

    def report(self, *options, **more):
        return self.iogauge("report", self.recording, "--view", "sites", *options, **more).stdout

    def sites(self, *options):
        return self.rows(self.recording, "--view", "sites", *options)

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
