"""Runs the contestants of a benchmark in turn, and prints how they compare."""

import csv
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]
Series = list[float]  # a figure for each round
# The counter that shows that a case's calls were counted, by the end of the case's name.
COUNTERS = {
    "fwrite": "STDIO_WRITES",
    "write": "POSIX_WRITES",
    "open": "POSIX_OPENS",
    "stat": "POSIX_STATS",
    "munmap": "POSIX_MMAPS",
}


@dataclass
class Timings:
    bare: Series
    added: Series

    @property
    def whole(self) -> Series:
        return [bare + added for bare, added in zip(self.bare, self.added, strict=True)]


Run = Callable[[], tuple[float, float]]


def less(minuends: Series, subtrahends: Series) -> Series:
    return [one - other for one, other in zip(minuends, subtrahends, strict=True)]


def ratio_of(own: float, peer: float) -> float:
    return own / peer if peer > 0 else math.inf


def median_round(own: Series, peer: Series) -> tuple[float, float]:
    """The one with the median ratio. The machine's speed changes more between rounds than within one."""
    rounds = sorted(zip(own, peer, strict=True), key=lambda pair: ratio_of(*pair))
    return rounds[len(rounds) // 2]


def in_turn(rounds: int, *runs: Callable[[], float]) -> list[Series]:
    return [list(series) for series in zip(*([run() for run in runs] for _ in range(rounds)), strict=True)]


def name_of(library: Path) -> str:
    return library.name.removeprefix("lib").partition(".")[0]


def output_of(command: Sequence[str | Path], cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return result.stdout


def milliseconds(command: Command) -> float:
    start = time.perf_counter()
    output_of(command)
    return (time.perf_counter() - start) * 1000


class Bench:
    def __init__(self, build: Path, repeats: int) -> None:
        self.build, self.repeats = build, repeats
        self.iogauge = build / "src/iogauge"
        self.recordings = 0
        self.missed = 0
        self.further_tables: list[str] = []

    def monitored(self, *options: str) -> Command:
        shutil.rmtree(f"recording{self.recordings - 9}", ignore_errors=True)
        self.recordings += 1
        return [self.iogauge, "run", "-q", "-o", f"recording{self.recordings}", *options, "--"]

    def recorded(self, view: str, key: str, column: str) -> int:
        report: Command = [self.iogauge, "report", f"recording{self.recordings}", "--view", view, "--format", "csv"]
        rows = csv.DictReader(output_of([*report, *(["--counters"] if view == "files" else [])]).splitlines())
        return sum(int(row[column] or 0) for row in rows if key in next(iter(row.values())))

    def timed(self, command: Callable[[], Command], counted: Callable[[], int] | None = None) -> Run:
        """A run that must have counted the calls that it timed."""

        def run() -> tuple[float, float]:
            words = command()
            bare, added, made, own_count = output_of(words).split()
            seen = counted() if counted else int(own_count)
            if seen != -1 and not {"papi_read", "untrapped"} & set(words) and seen < int(made):
                sys.exit(f"{words}: only {seen} of {made} calls were counted")
            if seen >= 2 * int(made) and "--trap" not in words:
                sys.exit(f"{words}: the bare calls were counted too")
            return float(bare), float(added)

        return run

    def in_turn(self, *runs: Run) -> list[Timings]:
        rounds = [[run() for run in runs] for _ in range(self.repeats)]
        return [Timings([bare for bare, _ in each], [added for _, added in each]) for each in zip(*rounds, strict=True)]

    def calls(self, case: str, threads: int = 1) -> Command:
        return [
            self.build / "benchmarks" / ("ring_calls" if case.startswith("ring_") else "calls"),
            case,
            str(threads),
            "big",
        ]

    def own(self, case: str, *options: str, threads: int = 1) -> Run:
        column = next((column for ending, column in COUNTERS.items() if case.endswith(ending)), "POSIX_READS")
        key = "/links/" if case == "first_open" else "/big"
        return self.timed(
            lambda: self.monitored(*options) + self.calls(case, threads), lambda: self.recorded("files", key, column)
        )

    def preloaded(self, library: Path, case: str, threads: int = 1) -> Run:
        return self.timed(lambda: ["env", f"LD_PRELOAD={library}", *self.calls(case, threads)])

    def floor(self, case: str, threads: int = 1) -> Run:
        return self.preloaded(self.build / "benchmarks/libfloor.so", case, threads)

    def with_papi(self, program: Path, component: str, case: str) -> Run:
        return self.timed(lambda: ["env", f"COMPONENT={component}", program, case, "1", "big"])

    def show(
        self, case: str, ours: Series, against: str, theirs: Series, target: float | None, unit: str = "ns"
    ) -> None:
        own, peer = median_round(ours, theirs)
        ratio = ratio_of(own, peer)
        verdict = "" if target is None else f"{target:.3g}, {'met' if ratio <= target else '**missed**'}"
        self.missed += target is not None and ratio > target
        print(f"| {case} | {own:,.1f} {unit} | {against} | {peer:,.1f} {unit} | {ratio:.2f} | {verdict} |", flush=True)
