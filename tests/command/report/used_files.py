"""Recordings of the workload use_files.c."""

import shutil

from harness import BUILD, IOGAUGE, run
from recorded import Recorded, recording_in

USE_FILES = BUILD / "tests/command/report/use_files"


class UsedFiles(Recorded):
    """It has a file for each process, and replaces an earlier one of the same test."""

    def __init__(self, *actions, options=()):
        super().__init__("recording")
        shutil.rmtree(self.path, ignore_errors=True)
        run(*recording_in(self.path, "--no-pack", *options), USE_FILES, *actions)

    def refusal(self, *options):
        return run(IOGAUGE, "report", self.path, *options, status=1)

    def file_of_rank(self, rank):
        process = self.rows("--per-rank")[rank]
        return self.path / f"{process['host']}-{process['pid']}-0.iog"
