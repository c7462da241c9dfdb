"""Reads the tables that declare stored fields. layers/README.md explains their columns."""

import re
from dataclasses import dataclass

from tables import TABLES, Row, read_operations, read_table

DARSHAN_LAYERS = ("posix", "stdio", "mpiio")
DIRECTIONS = ("reading", "writing")
# The name and the description of each bucket of a SizeHistogram, whose edges are in src/core/model/size_histogram.hpp.
BUCKETS = {
    "0_100": "at most 100 bytes",
    "100_1K": "more than 100 bytes and at most 1 KiB",
    "1K_10K": "more than 1 KiB and at most 10 KiB",
    "10K_100K": "more than 10 KiB and at most 100 KiB",
    "100K_1M": "more than 100 KiB and at most 1 MiB",
    "1M_4M": "more than 1 MiB and at most 4 MiB",
    "4M_10M": "more than 4 MiB and at most 10 MiB",
    "10M_100M": "more than 10 MiB and at most 100 MiB",
    "100M_1G": "more than 100 MiB and at most 1 GiB",
    "1G_PLUS": "more than 1 GiB",
}
FIELD_UNITS = ("calls", "bytes", "descriptors", "number", "nsec", "timestamp")
MARKS = ("-", "cost", "hooks", "calls", "unlisted")


@dataclass
class Field:
    """A member of a struct, or a part of a layer."""

    row: Row
    name: str
    type: str  # without its brackets
    length: str  # what the brackets hold; empty if there are none

    @property
    def is_struct(self) -> bool:
        return self.type[0].isupper()

    @property
    def marks(self) -> list[str]:
        return self.row.cells.get("marks", "-").split()

    @property
    def elements(self) -> list[str]:
        """What follows the field's name in C++ to reach each of its numbers or structs."""
        if self.type == "span":
            return [".start", ".end"]
        if self.length == "direction":
            return [f"[{direction}]" for direction in DIRECTIONS]
        count = len(BUCKETS) if self.type == "histogram" else int(self.length or 0)
        return [f"[{index}]" for index in range(count)] or [""]


@dataclass
class Table:
    name: str
    parts: list[Field]
    structs: dict[str, list[Field]]  # each after those that it contains

    @property
    def struct_parts(self) -> list[Field]:
        return [part for part in self.parts if part.is_struct]

    @property
    def value_tables(self) -> list[Field]:
        return [part for part in self.parts if not part.is_struct]


def read_field(row: Row) -> Field:
    is_part = "." not in row["name"]
    plain = "values" if is_part else r"number(\[[1-9]\d*\])?|span|histogram"
    if not re.fullmatch(rf"{plain}|[A-Z]\w*(\[direction\])?", row["type"]):
        row.reject(f"a {'part' if is_part else 'field'} cannot have the type {row['type']}")
    type_name, _, length = row["type"].removesuffix("]").partition("[")
    field = Field(row, row["name"].split(".")[-1], type_name, length)
    if not field.is_struct:
        row.require_one_of("unit", FIELD_UNITS)
    if not set(field.marks) <= set(MARKS):
        row.reject(f"the marks must be among {', '.join(MARKS)}")
    return field


def read_fields(name: str, *columns: str) -> Table:
    members: dict[str, list[Field]] = {}
    for row in read_table(name, *columns):
        members.setdefault(row["name"].rpartition(".")[0], []).append(read_field(row))
    table = Table(name.split("/")[-1], members.pop("", []), {})

    def add_structs_of(fields: list[Field]) -> None:
        for field in fields:
            if field.is_struct and field.type not in table.structs:
                if field.type not in members:
                    field.row.reject(f"no row declares a field of {field.type}")
                add_struct(field.type)

    def add_struct(struct: str) -> None:
        fields = members.pop(struct)
        add_structs_of(fields)
        table.structs[struct] = fields

    add_structs_of(table.parts)
    while members:
        if table.parts:
            next(iter(members.values()))[0].row.reject("no part holds this struct")
        add_struct(next(iter(members)))
    return table


def read_layer(name: str) -> Table:
    layer = read_fields(f"layers/{name}", "name", "type", "merge", "unit", "marks", "event", "description")
    for fields in layer.structs.values():
        single_rules = ["sum", "max", "first", "last", *(f"with {field.name}" for field in fields)]
        for field in fields:
            if not field.is_struct:
                rules = ["span"] if field.type == "span" else single_rules if field.elements == [""] else ["sum"]
                field.row.require_one_of("merge", rules)
    return layer


def read_layers() -> list[Table]:
    names = {path.stem for path in (TABLES / "layers").glob("*.tsv")}
    return [read_layer(name) for name in (*DARSHAN_LAYERS, *sorted(names - set(DARSHAN_LAYERS)))]


def read_thread_totals() -> Table:
    table = read_fields("thread_totals", "name", "type", "unit", "description")
    totals = table.structs["Totals"]
    declared = {"-", *(field.name for field in totals)}
    for row in read_operations():
        if row["tally"] not in declared:
            totals.append(Field(Row(row.place, row.cells | {"unit": "-"}), row["tally"], "Tally", ""))
    return table


@dataclass
class Number:
    """One stored number of a layer."""

    field: Field
    place: str  # in C++, from a FileCounters
    direction: int | None
    element: int
    part: Field


def numbers_of(layer: Table) -> list[Number]:
    def below(part: Field, fields: list[Field], prefix: str, direction: int | None) -> list[Number]:
        numbers = []
        for field in fields:
            for index, element in enumerate(field.elements):
                place = f"{prefix}{field.name}{element}"
                if field.is_struct:
                    numbers += below(part, layer.structs[field.type], f"{place}.", index if field.length else direction)
                else:
                    numbers.append(Number(field, place, direction, index, part))
        return numbers

    return [number for part in layer.struct_parts for number in below(part, [part], "", None)]
