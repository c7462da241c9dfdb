"""What the tests in this folder share."""

import itertools
import json
import shlex
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, LIBRARY, run
from recorded import Recorded, measure

BUILT = BUILD / "tests/command/load"
BYPASS = BUILT / "bypass"
MIB = 1 << 20
NUMBERS = itertools.count(1)


def preload(*command, into=None, status=0, variables=None):
    """Records as a computing centre would, with no launcher."""
    path = Path(into or f"preloaded-{next(NUMBERS)}").absolute()
    run(
        *command,
        status=status,
        variables={"LD_PRELOAD": str(LIBRARY), "IOGAUGE_OUTPUT": str(path), **(variables or {})},
    )
    return Recorded(path)


both_ways = pytest.mark.parametrize("record", [measure, preload], ids=["run", "preloaded"])


def tree(plan):
    return [BUILT / "tree", BUILT / "tree", BUILT / "tree-static", *plan.split()]


def in_shell(*commands):
    """The last `true` keeps the shell from becoming the last command."""
    lines = [command if isinstance(command, str) else shlex.join(map(str, command)) for command in commands]
    return ["sh", "-c", "; ".join([*lines, "true"])]


def report_of(recorded, *options):
    return json.loads(recorded.text("--format", "json", *options))


def notes_of(recorded):
    return "\n".join(report_of(recorded)["notes"])


def health_of(recorded):
    return report_of(recorded)["verdict"][0]["health"]


def process_of(recorded, program):
    (row,) = [row for row in report_of(recorded)["processes"] if Path(row["program"]).name == program]
    return row


def check_distrusted(recorded, note):
    assert note in notes_of(recorded)
    assert health_of(recorded) == "unknown"
    assert "cannot judge" in run(IOGAUGE, "report", recorded.path, "--fail-if", "bytes_written>1T", status=1).stderr
