"""Measures one pair on one kind of storage."""

import os
import re
import shlex
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import HERE, PROGRAMS, PYTHON, Command, CommandError, Report, launcher, output_of, recorder, report_of
from pairs import Pair

LATENCY_US = 1000


@dataclass(frozen=True)
class Settings:
    iogauge: Path
    slow_fs: Path
    recordings: Path
    repeats: int


@dataclass(frozen=True)
class Outcome:
    """The times are medians, in seconds."""

    slow: float
    mended: float
    predicted: float
    wrong_first: list[str]  # These kinds came first in some round, in place of the right one.
    is_in_twin: bool

    @property
    def measured(self) -> float:
        return self.slow - self.mended

    @property
    def is_close(self) -> bool:
        return self.measured > 0 and 0.5 <= self.predicted / self.measured <= 2


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Trial:
    """A pair's working folder, which every run finds in the same state."""

    def __init__(self, pair: Pair, program: list[str], storage: str, scratch: Path, settings: Settings) -> None:
        self.pair, self.program, self.storage, self.settings = pair, program, storage, settings
        self.size = pair.slow_size if storage == "slow" else pair.local_size
        self.folder = scratch / "work"
        self.folder.mkdir()
        self.inputs: set[Path] | None = None

    def reset(self) -> None:
        for path in set(self.folder.iterdir()) - (self.inputs or set()):
            remove(path)
        if self.inputs is None:
            self.pair.setup(self.folder, self.size)
            self.inputs = None if self.pair.is_input_used_up else set(self.folder.iterdir())
        # Otherwise the writing back of earlier data would be charged to this run.
        os.sync()

    def words(self, command: str) -> list[str]:
        words = shlex.split(command.replace("SIZE", str(self.size)))
        return self.program + [word.replace("PROGRAMS", str(PROGRAMS)) for word in words]

    def run(self, command: Command) -> str:
        self.reset()
        if self.storage == "slow":
            command = [self.settings.slow_fs, f"--latency-us={LATENCY_US}", self.folder, "--", *command]
        return output_of(command, self.folder)

    def timed(self, command: str) -> tuple[float, str]:
        """Returns the seconds that the command takes without iogauge, and what it produced."""
        seconds = self.folder.with_name("seconds")
        stopwatch: Command = [PYTHON, "-I", HERE / "stopwatch.py", seconds]
        printed = self.run([*stopwatch, *launcher(self.pair.ranks), *self.words(command)])
        return float(seconds.read_text()), printed + output_of(["sh", "-c", self.pair.result], self.folder)

    def profiled(self, command: str, label: str) -> Report:
        name = re.sub(r"[^a-z0-9+]+", "-", f"{self.pair.name} {self.storage} {label}".lower())
        recording = self.settings.recordings / name
        remove(recording)
        self.run([*launcher(self.pair.ranks), *recorder(self.settings.iogauge, recording), *self.words(command)])
        return report_of(self.settings.iogauge, recording)


def measure(pair: Pair, program: list[str], storage: str, settings: Settings) -> Outcome:
    slow_times, mended_times, predictions, first_kinds = [], [], [], set()
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(pair, program, storage, Path(scratch).resolve(), settings)
        # The twin's recording comes first, because it also brings the program's own files into the page cache.
        twin = trial.profiled(pair.mended, "twin")
        for number in range(1, settings.repeats + 1):
            slow_seconds, slow_result = trial.timed(pair.slow)
            mended_seconds, mended_result = trial.timed(pair.mended)
            if slow_result != mended_result:
                raise CommandError(f"the twin's result is {mended_result[-200:]!r}, and not {slow_result[-200:]!r}")
            findings = trial.profiled(pair.slow, str(number)).findings
            slow_times.append(slow_seconds)
            mended_times.append(mended_seconds)
            predictions.append(findings[0].seconds if findings else 0)
            first_kinds.add(findings[0].kind if findings else "nothing")
    return Outcome(
        slow=statistics.median(slow_times),
        mended=statistics.median(mended_times),
        predicted=statistics.median(predictions),
        wrong_first=sorted(first_kinds - {pair.kind}),
        is_in_twin=any(finding.kind == pair.kind for finding in twin.findings),
    )
