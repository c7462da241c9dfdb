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


def skip_all(reason):
    print(f"SKIPPED: {reason}", file=sys.stderr, flush=True)
    os._exit(77)


class Scratch(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def run_here(self, *command, status=0, variables=None, **options):
        environment = {**os.environ, **(variables or {})}
        done = subprocess.run(command, cwd=self.dir, env=environment, capture_output=True, text=True, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}: {done.stdout[-3000:]}{done.stderr[-3000:]}")
        return done

    def rows(self, recording, *options):
        text = self.run_here(IOGAUGE, "report", recording, "--format", "csv", *options).stdout
        return list(csv.DictReader(io.StringIO(text)))

    def written(self, recording, name):
        path = str(self.dir / name)
        return sum(int(row["bytes_written"]) for row in self.rows(recording, "--view", "files") if row["path"] == path)
