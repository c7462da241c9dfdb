#!/usr/bin/env python3
"""Turns mpi.tsv into the wrappers of liblmpe that log a state and no more. Usage: generate_mpe.py OUTPUT

They are for the functions that compat/mpe does not wrap by hand. Every argument of those fits in a word.
"""

import re
from collections.abc import Iterator

from tables import TABLES, read_mpi_functions, write_outputs


def wrapped_by_hand() -> set[str]:
    text = "".join((TABLES / "../src/compat/mpe" / name).read_text() for name in ("call.cpp", "messages.cpp"))
    names = re.findall(r"^WRAPPER\((\w+)", text, re.MULTILINE)
    for blocking, immediate in re.findall(r"^SEND_MODE\((\w+), (\w+)\)", text, re.MULTILINE):
        names += [blocking, immediate, blocking + "_init"]
    return {"MPI_" + name for name in names}


def wrapper(name: str, parameters: list[str]) -> Iterator[str]:
    """Its symbols have C++ names of their own, since mpi.h declares the real ones with other types."""
    declared = ", ".join(f"Word word{at}" for at in range(len(parameters)))
    parents = [at for at, parameter in enumerate(parameters) if parameter in ("comm", "local_comm")]
    real = f"real({', '.join(f'word{at}' for at in range(len(parameters)))})"
    if "made" in parameters and "request" not in parameters:  # with a request, it is not ready when the call returns
        real = f"call.made({real}, (MPI_Comm*)word{parameters.index('made')})"
    yield f'[[gnu::visibility("default")]] int logged_{name}({declared}) asm("{name}");'
    yield f"int logged_{name}({declared}) {{"
    yield f'    static State state("{name}");'
    yield f'    static const auto real = reinterpret_cast<decltype(&logged_{name})>(real_function("P{name}"));'
    yield f"    const Call call(state{f', (MPI_Comm)word{parents[0]}' if parents else ''});"
    yield f"    return {real};\n}}"
    yield f'[[gnu::visibility("default"), gnu::alias("{name}")]] int logged_P{name}({declared}) asm("P{name}");'


def wrappers_code() -> Iterator[str]:
    yield '#include "call.hpp"\nusing namespace iogauge::mpe;\nusing Word = intptr_t;\n'
    by_hand = wrapped_by_hand()
    for row in read_mpi_functions():
        if row["name"] not in by_hand:
            yield from wrapper(row["name"], row.parameters())


if __name__ == "__main__":
    write_outputs({"generated_states.cpp": wrappers_code})
