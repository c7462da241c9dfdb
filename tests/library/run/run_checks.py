"""What the tests in this folder share."""

from pathlib import Path

import pytest
from harness import BUILD
from recorded import measure


def workload(program, *scenario):
    return [BUILD / "tests/library/run" / program, *scenario]


def write_lines(count, *names):
    """Each line has 10 bytes."""
    for name in names:
        Path(name).write_text("123456789\n" * count)


def size_of(name):
    return Path(name).stat().st_size


def check_nothing_unseen(recorded):
    """The kernel's own account agrees with the recording, except for what the loader reads."""
    text = recorded.text()
    assert " 0 written (no more than loading programs takes)" in text, text


def measure_everything(*command):
    measured = measure(*command)
    check_nothing_unseen(measured)
    return measured


class Build:
    """A workload is built twice: plainly, and fortified with 64-bit offsets. The two call different functions."""

    def __init__(self, program, suffix):
        (self.program,) = workload(program + suffix)

    def play(self, scenario):
        return measure_everything(self.program, scenario)


def each_build(program):
    """Makes a fixture that runs a test with both builds of the workload."""

    @pytest.fixture(params=["", "-fortified"], ids=["plain", "fortified"])
    def build(request):
        return Build(program, request.param)

    return build
