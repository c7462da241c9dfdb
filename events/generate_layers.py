#!/usr/bin/env python3
"""Turns layers/ and thread_totals.tsv into structs, merging and the schema. Usage: generate_layers.py OUTPUT..."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from layer_tables import Field, Table, numbers_of, read_layers, read_thread_totals
from tables import read_mpi_functions, read_operations, write_outputs

# These two match recording::Kind in src/core/recording/layout.hpp.
THREAD_KIND = 2
FIRST_PART_KIND = 64
MERGES = {
    "sum": "into.{0} += from.{0};",
    "max": "into.{0} = std::max(into.{0}, from.{0});",
    "first": "into.{0} = into.{0} != 0 ? into.{0} : from.{0};",
    "last": "into.{0} = from.{0} != 0 ? from.{0} : into.{0};",
    # The second test keeps a value when calls were not timed.
    "with": "if (from.{1} > into.{1} || into.{1} + into.{0} == 0) {{ into.{0} = from.{0}; }}",
}


@dataclass
class RecordKind:
    """The kind of record that stores a part, or one direction of it."""

    name: str
    layer: Table
    part: Field
    element: str


def record_kinds() -> Iterator[RecordKind]:
    prefixes = {"": "", "[reading]": "read_", "[writing]": "write_"}
    for layer in read_layers():
        for part in layer.parts:
            for element in part.elements:
                yield RecordKind(prefixes[element] + part.name, layer, part, element)


def declaration(field: Field) -> str:
    number = "Ticks" if field.row["unit"] in ("nsec", "timestamp") else "uint64_t"
    name = {"number": number, "span": "Interval", "histogram": "SizeHistogram"}.get(field.type, field.type)
    return (
        f"std::array<{name}, {len(field.elements)}> {field.name}{{}};" if field.length else f"{name} {field.name}{{}};"
    )


def structs_code() -> Iterator[str]:
    layers = read_layers()
    for layer in layers:
        for name, fields in layer.structs.items():
            yield f"struct {name} {{"
            for field in fields:
                yield f"    {declaration(field)} // {field.row['description']}"
                if "calls" in field.marks:
                    yield f"    [[nodiscard]] uint64_t calls() const {{ return calls_in({field.name}); }}"
            yield f"}};\nvoid merge({name}& into, const {name}& from);"
    yield "struct LayerCounters {"
    yield from (f"    {declaration(part)}" for layer in layers for part in layer.struct_parts)
    yield "};"
    tables = [f"{part.name}_table" for layer in layers for part in layer.value_tables]
    yield f"enum ValueTable : uint8_t {{ {', '.join(tables)} }};"
    yield f"inline constexpr std::array value_tables{{{', '.join(tables)}}};"


def layer_names_code() -> Iterator[str]:
    names = [layer.name for layer in read_layers()]
    yield f"enum class IoLayer : uint8_t {{ {', '.join(names)} }};"
    yield f"inline constexpr std::array io_layers{{{', '.join(f'IoLayer::{name}' for name in names)}}};"


def totals_code() -> Iterator[str]:
    for name, fields in read_thread_totals().structs.items():
        yield f"#define IOGAUGE_FIELDS_OF_{name.upper()} {' '.join(map(declaration, fields))}"


def operations_code() -> Iterator[str]:
    rows = read_operations()
    yield "#define IOGAUGE_OPERATIONS(X) " + " ".join(
        f'X({row["name"]}, "{row["shown"]}", "{row["description"]}")' for row in rows
    )
    yield "#define IOGAUGE_TALLIES(X) " + " ".join(
        f"X({row['name']}, {row['tally']})" for row in rows if row["tally"] != "-"
    )


def merge_function(name: str, fields: list[Field]) -> Iterator[str]:
    yield f"void merge({name}& into, const {name}& from) {{"
    # A `with` rule compares another field, so it runs before that field has been merged.
    for field in sorted(fields, key=lambda field: not field.row["merge"].startswith("with ")):
        rule, _, other = field.row["merge"].partition(" ")
        for element in [""] if field.type == "span" else field.elements:
            statement = MERGES.get(rule, "merge(into.{0}, from.{0});")
            yield f"    {statement.format(field.name + element, other)}"
    yield "}"


def conversion_function(name: str, fields: list[Field]) -> Iterator[str]:
    yield f"void convert_times([[maybe_unused]] {name}& counters, [[maybe_unused]] const Timebase& timebase) {{"
    for field in fields:
        conversion = {"nsec": "duration", "timestamp": "moment"}.get(field.row["unit"])
        for place in (f"counters.{field.name}{element}" for element in field.elements):
            if field.is_struct:
                yield f"    convert_times({place}, timebase);"
            elif conversion:
                yield f"    {place} = timebase.{conversion}({place});"
    yield "}"


def cost_function(layers: list[Table]) -> Iterator[str]:
    yield "RankSpread::Extreme FileCounters::cost(IoLayer layer, uint64_t rank) const {\n    switch (layer) {"
    for layer in layers:
        costs = [number for number in numbers_of(layer) if "cost" in number.field.marks]
        sums = [
            " + ".join(number.place for number in costs if number.field.row["unit"] == unit) or "0"
            for unit in ("bytes", "nsec")
        ]
        yield f"    case IoLayer::{layer.name}: return {{rank, {', '.join(sums)}}};"
    yield "    }\n    return {};\n}"


def functions_code() -> Iterator[str]:
    layers = read_layers()
    structs = {name: fields for layer in layers for name, fields in layer.structs.items()}
    structs["LayerCounters"] = [part for layer in layers for part in layer.struct_parts]
    for name, fields in structs.items():
        yield from merge_function(name, fields)
    for name, fields in (structs | read_thread_totals().structs).items():
        yield from conversion_function(name, fields)
    yield from cost_function(layers)


def parts_code() -> Iterator[str]:
    for kind in record_kinds():
        if kind.part.is_struct:
            yield f"IOGAUGE_PART({kind.name}, {kind.layer.name}, {kind.part.name}{kind.element})"
        else:
            yield f"IOGAUGE_VALUE_TABLE({kind.name}, {kind.layer.name}, {kind.part.name}_table)"


def schema_member(field: Field) -> str:
    if field.type == "span":
        return f"{field.name}:Interval"
    count = len(field.elements)
    return field.name + (f":{field.type}" if field.is_struct else "") + (f"*{count}" if count > 1 else "")


def schema_lines() -> Iterator[str]:
    """docs/internals/recording-format.md describes this text."""
    yield "type Interval start end"
    for table in (read_thread_totals(), *read_layers()):
        for name, fields in table.structs.items():
            yield f"type {name} {' '.join(map(schema_member, fields))}"
    yield "type ThreadRecord tid totals:Totals"
    yield f"record thread {THREAD_KIND} ThreadRecord"
    for code, kind in enumerate(record_kinds(), start=FIRST_PART_KIND):
        yield f"record {kind.name} {code} {kind.part.type}"
    yield f"mpi_functions {' '.join(row['name'] for row in read_mpi_functions())}"


def schema_code() -> Iterator[str]:
    text = "".join(f"{line}\n" for line in schema_lines())
    yield f'inline constexpr char schema_text[] = R"({text})";'
    yield f"inline constexpr uint32_t schema_checksum = {zlib.crc32(text.encode()):#x};"


OUTPUTS: dict[str, Callable[[], Iterator[str]]] = {
    "generated_layer_names.inc": layer_names_code,
    "generated_layer_structs.inc": structs_code,
    "generated_layer_functions.inc": functions_code,
    "generated_layer_parts.inc": parts_code,
    "generated_totals.inc": totals_code,
    "generated_operations.inc": operations_code,
    "generated_schema.inc": schema_code,
}

if __name__ == "__main__":
    write_outputs(OUTPUTS)
