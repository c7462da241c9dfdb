#!/usr/bin/env python3
"""Turns openmp.tsv into the wrappers of libgomp's functions. Usage: generate_openmp.py OUTPUT..."""

from collections.abc import Callable, Iterator

from tables import Row, read_table, write_outputs

# By role, the template in wrappers.hpp that a wrapper is made of, and the parameters that it reads.
SHAPES = {
    "parallel": ("forks", ("body", "data")),
    "parallel_loop": ("forks", ("body", "data")),
    "parallel_reductions": ("forks", ("body", "data")),
    "barrier": ("ends_state", ()),
    "work_end": ("ends_state", ()),
    "critical_end": ("ends_state", ()),
    "critical_start": ("passes", ()),
    "loop_start": ("passes", ("low",)),
    "loop_next": ("passes", ()),
    "section": ("passes", ()),
    "single": ("passes", ()),
}


def read_functions() -> list[Row]:
    return list(read_table("openmp", "name", "role", "parameters"))


def wrappers_code() -> Iterator[str]:
    yield '#include "library/intercept/openmp/wrappers.hpp"\nnamespace iogauge::intercept::openmp {'
    for index, row in enumerate(read_functions()):
        row.require_one_of("role", SHAPES)
        shape, needed = SHAPES[row["role"]]
        parameters = row.parameters()
        if not set(needed) <= set(parameters):
            row.reject(f"this role needs the parameters {', '.join(needed)}")
        role = f"Role::{row['role']}"
        if row["role"] == "loop_start":  # with nowhere to put a chunk, the compiler shares out the loop itself
            role = f"low != 0 ? {role} : Role::loop_setup"
        caller = "reinterpret_cast<const void*>(body)" if shape == "forks" else "__builtin_return_address(0)"
        yield f'extern "C" IOGAUGE_EXPORT Word GOMP_{row["name"]}({", ".join(f"Word {p}" for p in parameters)}) {{'
        yield f"    return {shape}({', '.join([f'{{{index}, {role}, {caller}}}', *parameters])});\n}}"
    yield "}"


def names_code() -> Iterator[str]:
    for row in read_functions():
        yield f'"GOMP_{row["name"]}",'


OUTPUTS: dict[str, Callable[[], Iterator[str]]] = {
    "generated_openmp_wrappers.cpp": wrappers_code,
    "generated_openmp_names.inc": names_code,
}

if __name__ == "__main__":
    write_outputs(OUTPUTS)
