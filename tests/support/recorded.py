"""Making a recording, and reading it with `iogauge report`."""

import csv
import io
import itertools
import os
from pathlib import Path

from harness import IOGAUGE, run
from running import Running

RUN_NUMBERS = itertools.count(1)


class Row(dict):
    """A row of CSV. An empty cell means that the value is unknown."""

    def number(self, column):
        return int(self[column])

    def check(self, **expected):
        __tracebackhide__ = True
        found = {column: self[column] for column in expected}
        assert found == {column: str(value) for column, value in expected.items()}, self.get("path", found)


def parse_csv(text):
    header, *lines = csv.reader(io.StringIO(text, newline=""), strict=True)
    return [Row(zip(header, line, strict=True)) for line in lines]


class Recorded:
    def __init__(self, path):
        self.path = Path(path).absolute()

    def text(self, *options):
        # Python's text mode would change a carriage return in a file's name.
        report = run(IOGAUGE, "report", self.path, *options, text=False, errors=None)
        return os.fsdecode(report.stdout)

    def rows(self, *options):
        return parse_csv(self.text("--format", "csv", *options))

    def totals(self):
        return self.rows()[0]

    def files(self):
        """Gives each file's row with Darshan's counters, by its path, which is relative in the test's folder."""
        rows = self.rows("--view", "files", "--counters")
        files = {row["path"].removeprefix(f"{Path.cwd()}/"): row for row in rows}
        assert len(files) == len(rows), "a file has two rows"
        return files

    def file(self, path):
        return self.files()[path]


class Measured(Recorded):
    def __init__(self, path, done):
        super().__init__(path)
        self.returncode, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr


def recording_in(folder, *options):
    """Gives the words that go before a command to measure it quietly."""
    return [IOGAUGE, "run", "-q", "-o", folder, *options, "--"]


def measure(*command, options=(), status=0, variables=None):
    """Runs the command under `iogauge run`, with a new recording. A `status` of None allows any ending."""
    path = Path.cwd() / f"recording-{next(RUN_NUMBERS)}"
    with Running(*recording_in(path, *options), *command, variables=variables) as job:
        done = job.finish()
    assert status in (None, done.returncode), f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return Measured(path, done)


def total(files, column):
    return sum(row.number(column) for row in files.values())


def bytes_on_disk(folder):
    return sum(max(file.stat().st_blocks * 512, file.stat().st_size) for file in Path(folder).iterdir())
