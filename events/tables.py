"""Reads the tab-separated tables in this folder, and writes what the generators make of them."""

import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

TABLES = Path(__file__).parent
MPI_KINDS = {
    "pt2pt": "point-to-point calls, with probes, waits and tests",
    "coll": "collective calls",
    "rma": "one-sided calls",
    "init": "calls that initialise MPI",
    "finalize": "calls that finalise MPI",
    "io": "MPI file calls",
}
MPI_MOVES = {
    "-": (),
    "sends": ("BYTES_SENT",),
    "receives": ("BYTES_RECEIVED",),
    "both": ("BYTES_SENT", "BYTES_RECEIVED"),
}
BEHAVIOURS = ("sum", "mean", "level", "state")
UNITS = {
    "calls": "calls",
    "bytes": "bytes",
    "descriptors": "descriptors",
    "number": "number",
    "bytes_squared": "bytes²",
    "usec": "µs",
    "nsec": "ns",
    "timestamp": "ns",
    "nsec_squared": "ns²",
}


@dataclass
class Row:
    place: str
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def reject(self, reason: str) -> NoReturn:
        sys.exit(f"{self.place}: {reason}")

    def require_one_of(self, column: str, choices: Collection[str]) -> None:
        if self[column] not in choices:
            self.reject(f"the {column} must be one of {', '.join(choices)}")

    def parameters(self, separator: str = " ") -> list[str]:
        return [] if self["parameters"] == "-" else self["parameters"].split(separator)


def read_table(name: str, *columns: str) -> Iterator[Row]:
    """The first column holds names, which must be distinct."""
    path = TABLES / f"{name}.tsv"
    lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), start=1)
    rows = [(f"{path}:{number}", line.split("\t")) for number, line in lines if line.strip() and line[0] != "#"]
    if not rows or rows[0][1][: len(columns)] != list(columns):
        sys.exit(f"{path}: the header must start with {', '.join(columns)}")
    columns = tuple(rows[0][1])
    seen: set[str] = set()
    for place, cells in rows[1:]:
        row = Row(place, dict(zip(columns, cells, strict=False)))
        if len(cells) != len(columns) or not all(cells):
            row.reject(f"expected {len(columns)} tab-separated cells, none empty")
        for item in cells[0].split():
            if item in seen:
                row.reject(f"{item} is declared twice")
            seen.add(item)
        yield row


def read_mpi_functions() -> Iterator[Row]:
    for row in read_table("mpi", "name", "kind", "moves", "large", "parameters", "when", "rule"):
        row.require_one_of("kind", (*MPI_KINDS, "other"))
        row.require_one_of("moves", MPI_MOVES)
        row.require_one_of("large", ("yes", "no"))
        row.require_one_of("when", ("-", "known", "counted", "always"))
        if (row["when"] == "-") != (row["rule"] == "-"):
            row.reject("`when` and `rule` go together")
        yield row


def read_operations() -> list[Row]:
    return list(read_table("operations", "name", "shown", "tally", "event", "description"))


def write_outputs(makers: dict[str, Callable[[], Iterator[str]]]) -> None:
    """Writes each file that the command line names, with the maker of that file name."""
    for output in map(Path, sys.argv[1:]):
        if output.name not in makers:
            sys.exit(f"{output}: the file name must be one of {', '.join(makers)}")
        text = "".join(f"{line}\n" for line in makers[output.name]())
        # A file that keeps its time stamp spares the build all that includes it.
        if not output.exists() or output.read_text(encoding="utf-8") != text:
            output.write_text(text, encoding="utf-8")
