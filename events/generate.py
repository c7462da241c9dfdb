#!/usr/bin/env python3
"""Turns the tables in this folder into C++ and into the reference pages. Usage: generate.py OUTPUT..."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from file_events import Event, file_events
from layer_tables import DARSHAN_LAYERS
from tables import (
    BEHAVIOURS,
    MPI_KINDS,
    MPI_MOVES,
    UNITS,
    Row,
    read_mpi_functions,
    read_operations,
    read_table,
    write_outputs,
)

FAMILIES = {
    "appio": "appio's events\n\nEach also works as `appio:::NAME`.",
    "totals": "Further totals",
    "posix": "Darshan's POSIX counters\n\nFor descriptor calls on files, devices and named pipes.",
    "stdio": "Darshan's STDIO counters",
    "mpiio": "Darshan's MPI-IO counters",
    "field": "Further counters for each file\n\nThese are the fields of `events/layers/` that Darshan's logs lack.",
}
# The suffix of an event, then its field, unit and description.
MPI_MEASURES = {
    "CALLS": ("calls", "calls", "Number of {}"),
    "NSEC": ("time", "nsec", "Time in {}"),
    "BYTES_SENT": ("bytes_sent", "bytes", "Bytes sent or written by {}"),
    "BYTES_RECEIVED": ("bytes_received", "bytes", "Bytes received or read by {}"),
}


def totals_events(family: str) -> Iterator[Event]:
    for row in read_table(family, "name", "behaviour", "unit", "formula", "description"):
        row.require_one_of("behaviour", BEHAVIOURS)
        row.require_one_of("unit", UNITS)
        if (row["behaviour"] == "mean") != (" / " in row["formula"]):
            row.reject("a mean, and only a mean, is written 'sum / weight'")
        yield Event(row["name"], row["behaviour"], row["unit"], row["formula"], row["description"], family=family)


def operation_events() -> Iterator[Event]:
    measures = (
        ("CALLS", "calls", "calls", "All {}, failed ones included"),
        ("ERR", "calls", "errors", "The {} that failed"),
        ("NSEC", "nsec", "time", "Time in {}"),
    )
    for row in read_operations():
        for suffix, unit, member, description in measures if row["event"] != "-" else ():
            formula = f"t.{row['tally']}.{member}"
            text = description.format(row["description"])
            yield Event(f"{row['event']}_{suffix}", "sum", unit, formula, text, family="totals")


def read_events() -> list[Event]:
    """All events but MPI's, by family."""
    listed = {event.name: event for family in ("appio", "totals") for event in totals_events(family)}
    return [*listed.values(), *(event for event in operation_events() if event.name not in listed), *file_events()]


def path_use(event: Event) -> str:
    """Where the event's value comes from when it has the qualifier :path. See PathUse in src/core/model/event.hpp."""
    if event.layer or event.formula in ("READS(bytes)", "WRITES(bytes)", "t.mapped_bytes"):
        return "layers"
    return "refused" if re.match(r"t\.(message|socket|waits|ring_\w+)\b", event.formula) else "file_totals"


def event_initialiser(event: Event) -> str:
    wanted = {
        "needs_clock": event.unit in ("usec", "nsec", "timestamp") or "timed" in event.marks,
        "needs_probe": "would_block" in event.formula,
        "needs_files": bool(event.layer),
        "needs_rankings": event.formula.startswith("r."),
        "needs_stdio_hooks": "hooks" in event.marks,
        "needs_rings": event.formula.startswith("t.ring_"),
        "needs_mappings": event.formula == "f.mappings.brought_in",
        "needs_faults": event.formula.startswith("f.mappings.fault"),
    }
    needs = " | ".join(need for need, applies in wanted.items() if applies) or "0"
    layer = f"IoLayer::{event.layer}" if event.layer else "{}"
    is_listed = bool(event.layer) and (event.family != "field" or "unlisted" not in event.marks)
    return (
        f'{{"{event.name}", Family::{event.family}, Behaviour::{event.behaviour}, Unit::{event.unit}, {needs}, '
        f'"{event.description}", {{}}, {layer}, {str(is_listed).lower()}, PathUse::{path_use(event)}}},'
    )


def formulas_code() -> Iterator[str]:
    for index, event in enumerate(read_events()):
        yield f"case {index}:"
        if event.unit.endswith("_squared"):
            yield f"    formula.variance = [](const FileRankings& r) {{ return {event.formula}; }};"
        elif event.layer:
            parameters = "[[maybe_unused]] const FileCounters& f, [[maybe_unused]] const FileRankings& r"
            guard = "f.stream_offsets_unknown ? not_measured : " if "hooks" in event.marks else ""
            yield f"    formula.of_files = []({parameters}) -> uint64_t {{ return {guard}{event.formula}; }};"
        else:
            for member, part in zip(("of_totals", "weight"), event.formula.split(" / "), strict=False):
                yield f"    formula.{member} = [](const Totals& t) -> uint64_t {{ return {part}; }};"
        yield "    break;"


def darshan_fields_code() -> Iterator[str]:
    """Darshan's counters, solved for our fields: `v` holds a record's counters, in the log's order."""
    for family in DARSHAN_LAYERS:
        yield f"case Family::{family}:"
        counters = [event for event in file_events() if event.family == family]
        for index, event in sorted(enumerate(counters), key=lambda entry: " + " in entry[1].formula):
            field, _, rest = event.formula.partition(" + ")
            value = f"v.variance({index})" if event.unit.endswith("_squared") else f"v.whole({index})"
            if field.startswith(("f.", "r.")) and not field.endswith(")"):
                yield f"    {field} = excess({value}, {rest});" if rest else f"    {field} = {value};"
        yield "    break;"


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
    yield from map(event_initialiser, read_events())
    for group in mpi_groups():
        for suffix in group.suffixes:
            field, unit, description = MPI_MEASURES[suffix]
            needs = "needs_mpi | needs_clock" if unit == "nsec" else "needs_mpi"
            if group.prefix == "MPI" and suffix == "CALLS":
                description += "; each function has such events too, as in MPI_SEND_CALLS"
            yield (
                f'{{"{group.prefix}_{suffix}", Family::mpi, Behaviour::sum, Unit::{unit}, {needs}, '
                f'"{description.format(group.subject)}", '
                f"{{MpiMeasure::{field}, {group.selector}}}, {{}}, false, PathUse::refused}},"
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
    for header in "async descriptors liburing locked_memory mappings processes raw_system_call sandbox stdio".split():
        yield f'#include "library/intercept/{header}.hpp"'
    yield "namespace iogauge::intercept {"
    for name, target, row in read_entry_points():
        if row["formula"] != "handwritten":
            yield from wrapper(name, target, row)
    yield "}"


def events_page() -> Iterator[str]:
    yield "# Event reference\n"
    yield "Generated from `events/` by `events/generate.py docs/reference/events.md`."
    yield "Write each name as `iogauge:::NAME`."
    yield "[PAPI](../guides/papi.md) explains the qualifiers, and what start and reset do to each kind of event."
    for family, heading in FAMILIES.items():
        yield f"\n## {heading}\n\n| Name | Kind | Unit | Meaning |\n|---|---|---|---|"
        for event in read_events():
            if event.family == family:
                yield f"| `{event.name}` | {event.behaviour} | {UNITS[event.unit]} | {event.description} |"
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
    yield "Generated from `events/` by `events/generate.py docs/reference/functions.md`.\n\n## Replaced functions\n"
    yield listed([name for name, _, _ in read_entry_points()])
    yield "\n## Functions that are left alone\n\n| Functions | Why |\n|---|---|"
    for row in read_table("not_replaced", "names", "reason"):
        yield f"| {listed(row['names'].split())} | {row['reason']} |"
    yield "\n## System calls\n\nThese count when they are trapped, or made through `syscall`.\n"
    yield listed([name for row in read_table("system_calls", "names", "formula") for name in row["names"].split()])


OUTPUTS: dict[str, Callable[[], Iterator[str]]] = {
    "generated_events.inc": events_code,
    "generated_formulas.inc": formulas_code,
    "generated_fields.inc": darshan_fields_code,
    "generated_system_calls.inc": system_calls_code,
    "generated_entries.inc": entries_code,
    "generated_mpi_names.inc": mpi_names_code,
    "generated_wrappers.cpp": wrappers_code,
    "events.md": events_page,
    "functions.md": functions_page,
}


if __name__ == "__main__":
    write_outputs(OUTPUTS)
