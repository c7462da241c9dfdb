"""Makes an event of each field of each layer, and of each counter in Darshan's logs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from layer_tables import BUCKETS, DARSHAN_LAYERS, Field, Number, Table, numbers_of, read_layers
from tables import BEHAVIOURS, UNITS, read_table

# The events that compare the ranks of a shared file: the name after the layer's, the unit, the member of a
# RankSpread, and the description.
RANK_EVENTS = (
    ("FASTEST_RANK", "number", "fastest.rank", "the process that spent the least time on it"),
    ("FASTEST_RANK_BYTES", "bytes", "fastest.bytes", "the bytes that the fastest process moved"),
    ("SLOWEST_RANK", "number", "slowest.rank", "the process that spent the most time on it"),
    ("SLOWEST_RANK_BYTES", "bytes", "slowest.bytes", "the bytes that the slowest process moved"),
    ("F_FASTEST_RANK_TIME", "nsec", "fastest.time", "the time of the fastest process"),
    ("F_SLOWEST_RANK_TIME", "nsec", "slowest.time", "the time of the slowest process"),
    ("F_VARIANCE_RANK_TIME", "nsec_squared", "time_variance", "the population variance of the processes' times"),
    ("F_VARIANCE_RANK_BYTES", "bytes_squared", "bytes_variance", "the population variance of the processes' bytes"),
)


@dataclass
class Event:
    name: str
    behaviour: str
    unit: str
    formula: str  # C++ over `t`, a Totals, or over `f`, a FileCounters, and `r`, a FileRankings
    description: str
    layer: str = ""
    family: str = "field"
    marks: tuple[str, ...] = ()


def fill_in(number: Number, column: str) -> str:
    """Resolves the [PART], {a|b} and <a|b> in one of a row's cells."""
    row = number.field.row

    def choose(match: re.Match[str]) -> str:
        text = match[0][1:-1]
        buckets = list(BUCKETS if column == "event" else BUCKETS.values())
        choices = buckets if text == "bucket" else text.split("|")
        index = number.direction if match[0][0] == "{" else number.element
        if index is None or index >= len(choices):
            row.reject(f"{match[0]} does not fit the field's type")
        return choices[index]

    part = number.part.row["event"]
    text = row[column].replace("[PART]", part.upper() if column == "event" else part)
    return re.sub(r"\{.*?\}|<.*?>", choose, text)


def number_event(layer: Table, number: Number) -> Event:
    row = number.field.row
    timed_rules = [f"with {other.field.name}" for other in numbers_of(layer) if other.field.row["unit"] == "nsec"]
    return Event(
        name=fill_in(number, "event"),
        behaviour="sum" if row["merge"] == "sum" else "state",
        unit=row["unit"],
        formula=f"f.{number.place}",
        description=fill_in(number, "description"),
        layer=layer.name,
        marks=(*number.field.marks, *(["timed"] if row["merge"] in timed_rules else [])),
    )


def commonest_value_events(layer: Table, part: Field) -> Iterator[Event]:
    row = part.row
    for index, ordinal in enumerate(("", "second ", "third ", "fourth ")):
        prefix = f"{row['event']}{index + 1}"
        name = f"{prefix}_{row['event'].split('_')[-1]}"
        place = f"r.commonest[{part.name}_table][{index}]"
        description = f"The {ordinal}commonest {row['description']}"
        yield Event(name, "state", row["unit"], f"{place}.value", description, layer.name)
        yield Event(
            f"{prefix}_COUNT", "state", "calls", f"{place}.count", f"Transfers with the value of {name}", layer.name
        )


def rank_events(layer: Table) -> Iterator[Event]:
    for suffix, unit, member, description in RANK_EVENTS:
        formula = f"r.spreads[IoLayer::{layer.name}].{member}"
        name = f"{layer.name.upper()}_{suffix}"
        yield Event(name, "state", unit, formula, f"For a shared file, {description}", layer.name)


def field_events() -> dict[str, Event]:
    events: dict[str, Event] = {}
    for layer in read_layers():
        numbers = numbers_of(layer)
        for number in numbers:
            event = number_event(layer, number)
            if events.setdefault(event.name, event) is not event:
                number.field.row.reject(f"{event.name} is declared twice")
        for part in layer.value_tables:
            events |= {event.name: event for event in commonest_value_events(layer, part)}
        if any("cost" in number.field.marks for number in numbers):
            events |= {event.name: event for event in rank_events(layer)}
    return events


def darshan_events(fields: dict[str, Event]) -> Iterator[Event]:
    for row in read_table("darshan", "names", "behaviour", "unit", "formula", "description"):
        for name in row["names"].split():
            layer = name.split("_")[0].lower()
            if layer not in DARSHAN_LAYERS or (name in fields) != (row["formula"] == "-"):
                row.reject(f"{name} must either be a field of one of Darshan's layers, or have a formula")
            if name in fields:
                yield replace(fields[name], family=layer)
                continue
            row.require_one_of("behaviour", BEHAVIOURS)
            row.require_one_of("unit", UNITS)
            terms = [fields[term].formula if term in fields else term for term in row["formula"].split(" + ")]
            yield Event(name, row["behaviour"], row["unit"], " + ".join(terms), row["description"], layer, layer)


def file_events() -> list[Event]:
    """Darshan's counters in the order of its logs, and then the fields that it lacks."""
    fields = field_events()
    darshan = {event.name: event for event in darshan_events(fields)}
    return [*darshan.values(), *(event for name, event in fields.items() if name not in darshan)]
