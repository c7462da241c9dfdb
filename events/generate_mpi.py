#!/usr/bin/env python3
"""Turns mpi.tsv into the MPI wrappers. Usage: generate_mpi.py OUTPUT..."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tables import Row, read_mpi_functions, write_outputs

# How a rule reads a parameter, by the first pattern that its name matches.
# {word} is the argument; {large} says whether this is the _c form.
READINGS = {
    r"flag|index|indices|outcount": "reinterpret_cast<const int*>({word})",
    r"\w*count": "as_count({word}, {large})",
    r"partition_size|offset": "as_count({word}, true)",
    r"\w*counts": "Counts{{{word}, {large}}}",
    r"\w*type|comm|op|info": "as_handle({word})",
    r"\w*types|requests?|message|freed|made": "Handles{{{word}}}",
    r"handle": "Handles{{reinterpret_cast<Word>(&{word})}}",
    r"status(es)?": "Statuses{{{word}}}",
    r"dest|source|root|target_rank|amode|partitions|\w*tag": "static_cast<int>({word})",
    r"sendbuf|recvbuf|fh": "{word}",
    r"opened|closed": "reinterpret_cast<const Word*>({word})",
    r"filename": "reinterpret_cast<const char*>({word})",
    r"\w*function": "&{word}",
}


@dataclass
class Function:
    """A row's plain or large-count form, which has both an MPI_ and a PMPI_ name."""

    name: str
    row_index: int
    row: Row
    large: bool


def read_functions() -> list[Function]:
    """Sorted by name, for binary search."""
    functions = []
    for index, row in enumerate(read_mpi_functions()):
        functions.append(Function(row["name"], index, row, large=False))
        if row["large"] == "yes":
            functions.append(Function(row["name"] + "_c", index, row, large=True))
    return sorted(functions, key=lambda function: function.name)


def rule_body(function: Function, words: str) -> Iterator[str]:
    rule = function.row["rule"]
    if function.row["kind"] == "coll" and not function.row["name"].endswith("_init"):
        rule += f"; trace_collective(call, comm, {'&root' if 'root' in function.row.parameters() else 'nullptr'})"
    for position, parameter in enumerate(function.row.parameters()):
        if re.search(rf"\b{parameter}\b", rule):
            reading = next((text for names, text in READINGS.items() if re.fullmatch(names, parameter)), None)
            if reading is None:
                function.row.reject(f"the name {parameter} does not say how to read it")
            value = reading.format(word=f"{words}[{position}]", large=str(function.large).lower())
            yield f"    const auto {parameter} = {value};"
    yield f"    {rule};"


def wrappers(index: int, function: Function) -> Iterator[str]:
    name, when = function.name, function.row["when"]
    if when == "always":
        yield f"static void before_{name}(Arguments& arguments) {{"
        yield from rule_body(function, "arguments")
        yield "}"
    elif when != "-":
        yield f"IOGAUGE_INLINE static void rule_{name}(Call& call) {{"
        if when == "known":
            yield "    if (!has_back_end())\n        return void(call.make());"
        yield from rule_body(function, "call.arguments")
        yield "}"

    words = [f"word{position}" for position in range(len(function.row.parameters()))]
    rule = f"rule_{name}" if when in ("known", "counted") else "no_bytes"
    for prefix, profiling in (("", "false"), ("P", "true")):
        yield f'extern "C" IOGAUGE_EXPORT int {prefix}{name}({", ".join(f"Word {word}" for word in words)}) {{'
        yield f"    Arguments arguments{{{', '.join(words)}}};"
        if when == "always":
            yield f"    before_{name}(arguments);"
        common = f"{{{index}, {profiling}}}, {function.row_index}, arguments"
        if function.row["name"].endswith("_init"):
            yield f"    return dispatch_preparation({common}, {rule}, __builtin_return_address(0));\n}}"
        elif function.row["kind"] == "pt2pt" and not function.large:
            yield f"    return dispatch_quickly<{rule}>({common}, __builtin_return_address(0));\n}}"
        else:
            yield f"    return dispatch({common}, {rule}, __builtin_return_address(0));\n}}"


def wrappers_code() -> Iterator[str]:
    yield '#include "library/intercept/mpi/rules.hpp"\nnamespace iogauge::intercept::mpi {'
    functions = read_functions()
    yield f"static_assert({max(function.row_index for function in functions)} < runtime::most_mpi_functions);"
    for index, function in enumerate(functions):
        yield from wrappers(index, function)
    yield "}"


def names_code() -> Iterator[str]:
    for function in read_functions():
        yield f'"P{function.name}",'


OUTPUTS: dict[str, Callable[[], Iterator[str]]] = {
    "generated_mpi_wrappers.cpp": wrappers_code,
    "generated_mpi_symbols.inc": names_code,
}

if __name__ == "__main__":
    write_outputs(OUTPUTS)
