#!/usr/bin/env python3
"""Turns the tables in this folder into C++ and into the reference pages. Usage: generate.py OUTPUT..."""

import re
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

TABLES = Path(__file__).parent
FAMILIES = {
    "appio": "appio's events\n\nEach also works as `appio:::NAME`.",
    "totals": "Further totals",
    "posix": "Darshan's POSIX counters\n\nFor descriptor calls on files, devices and named pipes.",
    "stdio": "Darshan's STDIO counters",
    "mpiio": "Darshan's MPI-IO counters",
}
PER_FILE = ("posix", "stdio", "mpiio")
MPI_KINDS = {
    "pt2pt": "point-to-point calls, with probes, waits and tests",
    "coll": "collective calls",
    "rma": "one-sided calls",
    "init": "calls that initialise MPI",
    "finalize": "calls that finalise MPI",
    "io": "MPI file calls",
}
# The suffix of an event, then its field, unit and description.
MPI_MEASURES = {
    "CALLS": ("calls", "calls", "Number of {}"),
    "NSEC": ("time", "nsec", "Time in {}"),
    "BYTES_SENT": ("bytes_sent", "bytes", "Bytes sent or written by {}"),
    "BYTES_RECEIVED": ("bytes_received", "bytes", "Bytes received or read by {}"),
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


def read_events(family: str) -> Iterator[Row]:
    for row in read_table(family, "name", "behaviour", "unit", "formula", "description"):
        row.require_one_of("behaviour", BEHAVIOURS)
        row.require_one_of("unit", UNITS)
        if (row["behaviour"] == "mean") != (" / " in row["formula"]):
            row.reject("a mean, and only a mean, is written 'sum / weight'")
        yield row


def event_initialiser(family: str, row: Row) -> str:
    formula = row["formula"]
    wanted = {
        "needs_clock": row["unit"] in ("usec", "nsec", "timestamp") or "slowest_size" in formula,
        "needs_probe": "would_block" in formula,
        "needs_files": family in PER_FILE,
        "needs_rankings": formula.startswith("r."),
    }
    needs = " | ".join(need for need, applies in wanted.items() if applies) or "0"
    return (
        f'{{"{row["name"]}", Family::{family}, Behaviour::{row["behaviour"]}, Unit::{row["unit"]}, {needs}, '
        f'"{row["description"]}", {{}}}},'
    )


def formulas_code() -> Iterator[str]:
    for family in FAMILIES:
        for row in read_events(family):
            formula = row["formula"]
            functions = ["nullptr"] * 4
            if row["unit"].endswith("_squared"):
                functions[3] = f"[](const FileRankings& r) {{ return {formula}; }}"
            elif family in PER_FILE:
                parameters = "[[maybe_unused]] const FileCounters& f, [[maybe_unused]] const FileRankings& r"
                functions[2] = f"[]({parameters}) -> uint64_t {{ return {formula}; }}"
            else:
                for index, part in enumerate(formula.split(" / ")):
                    functions[index] = f"[](const Totals& t) -> uint64_t {{ return {part}; }}"
            yield f"{{{', '.join(functions)}}},"


def fields_code() -> Iterator[str]:
    """The per-file formulas, solved for their fields: `v` holds a record's counters, in the table's order."""
    for family in PER_FILE:
        yield f"void set_{family}_fields(FileCounters& f, FileRankings& r, const RecordValues& v) {{"
        formulas = [(index, row["formula"], row["unit"]) for index, row in enumerate(read_events(family))]
        for index, formula, unit in sorted(formulas, key=lambda entry: " + " in entry[1]):
            field, _, rest = formula.split(" : ")[-1].partition(" + ")
            value = f"v.variance({index})" if unit.endswith("_squared") else f"v.whole({index})"
            if field.startswith(("f.", "r.")) and not field.endswith(")"):
                yield f"    {field} = excess({value}, {rest});" if rest else f"    {field} = {value};"
        yield "}"


def read_mpi_functions() -> Iterator[Row]:
    for row in read_table("mpi", "name", "kind", "moves", "large", "parameters", "when", "rule"):
        row.require_one_of("kind", (*MPI_KINDS, "other"))
        row.require_one_of("moves", MPI_MOVES)
        row.require_one_of("large", ("yes", "no"))
        row.require_one_of("when", ("-", "known", "counted", "always"))
        if (row["when"] == "-") != (row["rule"] == "-"):
            row.reject("`when` and `rule` go together")
        yield row


@dataclass
class MpiGroup:
    """The functions that events with one prefix sum over."""

    prefix: str
    subject: str
    selector: str
    moves: str

    @property
    def suffixes(self) -> tuple[str, ...]:
        return ("CALLS", "NSEC", *MPI_MOVES[self.moves])


def mpi_groups() -> Iterator[MpiGroup]:
    yield MpiGroup("MPI", "all MPI calls", "MpiMeasure::all, 0", "both")
    for kind, subject in MPI_KINDS.items():
        moves = "-" if kind in ("init", "finalize") else "both"
        yield MpiGroup(f"MPI_{kind.upper()}", subject, f"MpiMeasure::of_kind, uint16_t(MpiKind::{kind})", moves)
    for index, row in enumerate(read_mpi_functions()):
        # MPI_INIT_ and MPI_FINALIZE_ are taken by their kinds.
        if row["name"].removeprefix("MPI_").lower() not in MPI_KINDS:
            yield MpiGroup(
                row["name"].upper(), f"calls of {row['name']}", f"MpiMeasure::of_function, {index}", row["moves"]
            )


def events_code() -> Iterator[str]:
    for family in FAMILIES:
        for row in read_events(family):
            yield event_initialiser(family, row)
    for group in mpi_groups():
        for suffix in group.suffixes:
            field, unit, description = MPI_MEASURES[suffix]
            needs = "needs_mpi | needs_clock" if unit == "nsec" else "needs_mpi"
            yield (
                f'{{"{group.prefix}_{suffix}", Family::mpi, Behaviour::sum, Unit::{unit}, {needs}, '
                f'"{description.format(group.subject)}", '
                f"{{MpiMeasure::{field}, {group.selector}}}}},"
            )


def mpi_names_code() -> Iterator[str]:
    for row in read_mpi_functions():
        yield f'{{"{row["name"]}", MpiKind::{row["kind"]}}},'


def system_calls_code() -> Iterator[str]:
    for row in read_table("system_calls", "names", "formula"):
        for name in row["names"].split():
            yield f"#ifdef SYS_{name}\nIOGAUGE_SYSTEM_CALL(SYS_{name}, ({row['formula']}))\n#endif"


def read_entry_points() -> Iterator[tuple[str, str, Row]]:
    """Yields each function's name, the name of the function that it calls, and its row."""
    for row in read_table("entry_points", "names", "returns", "parameters", "formula"):
        for item in row["names"].split():
            name, _, target = item.partition(">")
            yield name, target or name, row


def entries_code() -> Iterator[str]:
    # Sorted, for binary search.
    for name in sorted(name for name, _, _ in read_entry_points()):
        yield f"IOGAUGE_ENTRY({name})"


def wrapper(name: str, target: str, row: Row) -> Iterator[str]:
    parameters = row.parameters(", ")
    dots = parameters.index("...") if "..." in parameters else len(parameters)
    fixed, optional, variadic = parameters[:dots], parameters[dots + 1 :], dots < len(parameters)
    declared = ", ".join(parameters[: dots + 1])
    names = [re.split(r"[ *]", parameter)[-1] for parameter in fixed + optional]
    takes_list = variadic and not optional
    real_type = f"{row['returns']}({', '.join([*fixed, 'va_list']) if takes_list else declared})"

    # Under its own name, so that libc's headers can neither rename it nor declare its pointers non-null.
    yield f'extern "C" IOGAUGE_EXPORT {row["returns"]} replaced_{name}({declared}) asm("{name}");'
    yield f"{row['returns']} replaced_{name}({declared}) {{"
    if variadic:
        yield f"    va_list rest;\n    va_start(rest, {names[dots - 1]});\n    const EndsList ends{{rest}};"
    for parameter, variable in zip(optional, names[dots:], strict=True):
        yield f"    {parameter} = va_arg(rest, {parameter.removesuffix(variable).strip()});"
    if "call" in row["formula"]:
        arguments = ", ".join([*names, "rest"] if takes_list else names)
        real = f"[&]() __attribute__((always_inline)) {{ return real<{real_type}>(Entry::{target})({arguments}); }}"
        yield f"    const Call call{{{real}, __builtin_return_address(0)}};"
    yield f"    return {row['formula']};\n}}"


def wrappers_code() -> Iterator[str]:
    for header in ("async", "descriptors", "locked_memory", "processes", "raw_system_call", "sandbox", "stdio"):
        yield f'#include "library/intercept/{header}.hpp"'
    yield "namespace iogauge::intercept {"
    for name, target, row in read_entry_points():
        if row["formula"] != "handwritten":
            yield from wrapper(name, target, row)
    yield "}"


def events_page() -> Iterator[str]:
    yield "# Event reference\n"
    yield "Generated from `events/` by `events/generate.py docs/events.md`. Write each name as `iogauge:::NAME`."
    yield "[PAPI](papi.md) explains the qualifiers, and what start and reset do to each kind of event."
    for family, heading in FAMILIES.items():
        yield f"\n## {heading}\n\n| Name | Kind | Unit | Meaning |\n|---|---|---|---|"
        for row in read_events(family):
            yield f"| `{row['name']}` | {row['behaviour']} | {UNITS[row['unit']]} | {row['description']} |"
    yield "\n## MPI\n\nAll are sums. A name is a prefix, an underscore and one of its suffixes, as in `MPI_SEND_CALLS`."
    yield "\n| Suffix | Unit | Meaning |\n|---|---|---|"
    for suffix, (_, unit, description) in MPI_MEASURES.items():
        yield f"| `{suffix}` | {UNITS[unit]} | {description.format('the calls')} |"
    yield "\n| Prefix | Counts | Suffixes beside `CALLS` and `NSEC` |\n|---|---|---|"
    for group in mpi_groups():
        yield f"| `{group.prefix}` | {group.subject} | {' '.join(f'`{suffix}`' for suffix in group.suffixes[2:])} |"


def functions_page() -> Iterator[str]:
    def listed(names: list[str]) -> str:
        return " ".join(f"`{name}`" for name in names)

    yield "# Functions and system calls\n"
    yield "Generated from `events/` by `events/generate.py docs/functions.md`.\n\n## Replaced functions\n"
    yield listed([name for name, _, _ in read_entry_points()])
    yield "\n## Functions that are left alone\n\n| Functions | Why |\n|---|---|"
    for row in read_table("not_replaced", "names", "reason"):
        yield f"| {listed(row['names'].split())} | {row['reason']} |"
    yield "\n## System calls\n\nThese count when they are trapped, or made through `syscall`.\n"
    yield listed([name for row in read_table("system_calls", "names", "formula") for name in row["names"].split()])


OUTPUTS: dict[str, Callable[[], Iterator[str]]] = {
    "generated_events.inc": events_code,
    "generated_formulas.inc": formulas_code,
    "generated_fields.inc": fields_code,
    "generated_system_calls.inc": system_calls_code,
    "generated_entries.inc": entries_code,
    "generated_mpi_names.inc": mpi_names_code,
    "generated_wrappers.cpp": wrappers_code,
    "events.md": events_page,
    "functions.md": functions_page,
}


def write_outputs(makers: dict[str, Callable[[], Iterator[str]]]) -> None:
    """Writes each file that the command line names, with the maker of that file name."""
    for output in map(Path, sys.argv[1:]):
        if output.name not in makers:
            sys.exit(f"{output}: the file name must be one of {', '.join(makers)}")
        output.write_text("".join(f"{line}\n" for line in makers[output.name]()), encoding="utf-8")


if __name__ == "__main__":
    write_outputs(OUTPUTS)
