#!/usr/bin/env python3
"""Holds the saving that iogauge predicts for a slow program against what its mended twin really saves."""

import argparse
import sys
import tempfile
from pathlib import Path

from commands import DEFAULT_BUILD, CommandError, build
from measuring import Outcome, Settings, measure
from pairs import PAIRS, Pair

STORAGES = {"local": "Local disk", "slow": "1 ms storage"}
CLOSE_PERCENT = 90


def cells(outcome: Outcome | None) -> list[str]:
    if outcome is None:
        return ["", "", "**failed**"]
    ratio = f"{outcome.predicted / outcome.measured:.2f}" if outcome.measured > 0 else "no saving"
    return [f"{outcome.predicted:.2f} s", f"{outcome.measured:.2f} s", ratio if outcome.is_close else f"**{ratio}**"]


def faults_of(pair: Pair, outcome: Outcome) -> list[str]:
    faults = [f"{kind} came first, and not {pair.kind}" for kind in outcome.wrong_first]
    return faults + ([f"the twin has {pair.kind} too"] if outcome.is_in_twin else [])


def print_row(row: list[str]) -> None:
    print(f"| {' | '.join(row)} |", flush=True)


def run_pairs(pairs: list[Pair], storages: list[str], settings: Settings, scratch: Path, is_verbose: bool) -> bool:
    """Prints the table, and says whether every target was met."""
    titles = [title for storage in storages for title in (f"{STORAGES[storage]}: predicted", "Measured", "Ratio")]
    print_row(["Slow program", "Finding", *titles])
    print("|---|---|" + "--:|" * len(titles))
    faults = []
    close = right = 0
    for pair in pairs:
        row = [pair.name, f"`{pair.kind}`"]
        program: list[str] = []
        for storage in storages:
            where = f"{pair.name} ({STORAGES[storage].lower()})"
            outcome = None
            try:
                if pair.source and not program:
                    program = build(pair.source, scratch)
                outcome = measure(pair, program, storage, settings)
            except CommandError as error:
                faults.append(f"{where}: {error}")
            else:
                wrong = faults_of(pair, outcome)
                faults += [f"{where}: {fault}." for fault in wrong]
                right += not wrong
                close += outcome.is_close
                if is_verbose:
                    print(f"{where} took {outcome.slow:.2f} s, and its twin {outcome.mended:.2f} s.", file=sys.stderr)
            row += cells(outcome)
        print_row(row)

    cases = len(pairs) * len(storages)
    print(f"\nThe right finding came first and was absent from the twin in {right} of {cases} cases; all must be so.")
    print(f"The prediction was within a factor of two in {close} ({close / cases:.0%}); {CLOSE_PERCENT}% must be.")
    for fault in faults:
        print(f"- {fault}")
    return not faults and 100 * close >= CLOSE_PERCENT * cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The local disk is the one that holds TMPDIR.")
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a build tree with the tests enabled")
    parser.add_argument("--iogauge", type=Path, help="the command to use in place of the build's")
    parser.add_argument("--slow-fs", type=Path, help="the slow file system to use in place of the build's")
    parser.add_argument("--only", metavar="TEXT", action="append", help="only the pairs whose name or kind holds TEXT")
    parser.add_argument("--storage", choices=STORAGES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the recordings in this folder")
    parser.add_argument("--verbose", action="store_true", help="also print how long each program takes")
    options = parser.parse_args()

    texts = [text.lower() for text in options.only or [""]]
    pairs = [pair for pair in PAIRS if any(text in f"{pair.name} {pair.kind}".lower() for text in texts)]
    storages = [options.storage] if options.storage else list(STORAGES)
    iogauge = (options.iogauge or options.build / "src/iogauge").resolve()
    slow_fs = (options.slow_fs or options.build / "tests/slow_fs").resolve()
    if not pairs:
        parser.error("no pair has such a name or kind")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    for program in [iogauge, *([slow_fs] if "slow" in storages else [])]:
        if not program.is_file():
            parser.error(f"'{program}' does not exist; build it with scripts/test")

    with tempfile.TemporaryDirectory() as scratch:
        recordings = (options.keep or Path(scratch, "recordings")).resolve()
        recordings.mkdir(parents=True, exist_ok=True)
        settings = Settings(iogauge, slow_fs, recordings, options.repeats)
        return 0 if run_pairs(pairs, storages, settings, Path(scratch), options.verbose) else 1


if __name__ == "__main__":
    sys.exit(main())
